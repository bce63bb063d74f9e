//! The record of spending, which enforces a budget across restarts, threads and processes.
//!
//! An amount is on disk before the request that spends it is sent, so a crash can only make the
//! total too high. Each change reads the file again under a lock, and replaces it atomically.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use simgate_jail::{JailedPath, is_not_found};

use crate::permit::Permit;

const FORMAT_VERSION: u32 = 1;
/// The limit allows about 400,000 charges.
const MAX_FILE_BYTES: u64 = 64 << 20;
/// Sums are rounded to this fraction of a unit, so that 0.1 and 0.2 fit a budget of 0.3.
const STEPS_PER_UNIT: f64 = 1e9;

/// The charges recorded in one folder, and the budget that their sum may not exceed.
#[derive(Clone, Debug)]
pub struct Ledger {
    file: JailedPath,
    lock: JailedPath,
    budget: Option<f64>,
    budget_advice: String,
}

/// Proof that a permit's amount is in the ledger, and that its id was not there before.
#[derive(Debug)]
#[must_use = "the amount stays reserved"]
pub struct Reservation {
    id: String,
}

/// The cost of one purchase.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Charge {
    pub id: String,
    /// The estimate that the permit allowed.
    pub reserved: f64,
    /// True if the provider is known to have received the order.
    pub confirmed: bool,
    /// The provider's bill, which counts in place of the estimate.
    pub billed: Option<f64>,
}

/// The content of the ledger at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Statement {
    pub budget: Option<f64>,
    pub charges: Vec<Charge>,
    /// What a refusal says about raising the budget.
    budget_advice: String,
}

/// The content of `ledger.json`.
#[derive(Deserialize, Serialize)]
struct Stored {
    charges: Vec<Charge>,
}

impl Ledger {
    /// Names the ledger in `folder` without reading it. With no budget, spending is recorded but
    /// not limited.
    pub fn new(folder: &JailedPath, budget: Option<f64>) -> Result<Self> {
        Ok(Self {
            file: folder.child("ledger.json")?,
            lock: folder.child("ledger.lock")?,
            budget,
            budget_advice: "ask the operator for a higher budget".to_owned(),
        })
    }

    /// The same ledger, with `budget` if it has none. `advice` says how that one is raised.
    #[must_use]
    pub fn or_budget(self, budget: f64, advice: String) -> Self {
        match self.budget {
            Some(_) => self,
            None => Self {
                budget: Some(budget),
                budget_advice: advice,
                ..self
            },
        }
    }

    pub fn budget(&self) -> Option<f64> {
        self.budget
    }

    /// Reads the ledger. A missing file is an empty ledger, but an unreadable one is an error.
    pub fn statement(&self) -> Result<Statement> {
        let unreadable = "the spending ledger cannot be read, so nothing may be spent";
        let charges = match self.file.read_stored(MAX_FILE_BYTES, FORMAT_VERSION) {
            Ok(Stored { charges }) => charges,
            Err(error) if is_not_found(&error) => Vec::new(),
            Err(error) => return Err(error.context(unreadable)),
        };
        ensure!(
            charges.iter().all(|charge| is_amount(charge.amount())),
            "{unreadable}: `{}` holds a negative amount; mend or restore it",
            self.file
        );
        Ok(Statement {
            budget: self.budget,
            budget_advice: self.budget_advice.clone(),
            charges,
        })
    }

    /// Counts the permit's amount against the budget. An id can be reserved only once.
    pub fn reserve(&self, id: &str, permit: Permit) -> Result<Reservation> {
        self.change(|statement| statement.add(id, &permit))?;
        Ok(Reservation { id: id.to_owned() })
    }

    /// Sets the permit's amount aside for purchases that follow, in place of any earlier amount
    /// under this id. It counts against the budget, so no other purchase can use it.
    pub fn set_aside(&self, id: &str, permit: Permit) -> Result<()> {
        self.change(|statement| {
            statement.charges.retain(|charge| charge.id != id);
            statement.add(id, &permit)?;
            // Nothing was ordered, so there is no outcome to wait for.
            statement
                .charges
                .iter_mut()
                .filter(|it| it.id == id)
                .for_each(|it| it.confirmed = true);
            Ok(())
        })
    }

    /// Like [`Self::reserve`], and takes the amount from what was set aside under `from`.
    pub fn reserve_from(&self, from: &str, id: &str, permit: Permit) -> Result<Reservation> {
        self.change(|statement| {
            let aside = statement
                .charges
                .iter_mut()
                .find(|charge| charge.id == from);
            let aside = aside.filter(|it| rounded(it.reserved - permit.amount()) >= 0.0);
            let aside = aside
                .with_context(|| format!("too little is set aside for `{from}`; start it again"))?;
            aside.reserved = rounded(aside.reserved - permit.amount());
            statement.add(id, &permit)
        })?;
        Ok(Reservation { id: id.to_owned() })
    }

    /// Frees what is still set aside under this id.
    pub fn free(&self, id: &str) -> Result<()> {
        self.release(Reservation { id: id.to_owned() })
    }

    /// Removes a reservation. Call it only if the order was certainly not placed.
    pub fn release(&self, reservation: Reservation) -> Result<()> {
        self.change(|statement| {
            statement
                .charges
                .retain(|charge| charge.id != reservation.id);
            Ok(())
        })
    }

    /// Records that the provider has received the order, and the bill if there is one yet.
    pub fn confirm(&self, id: &str, billed: Option<f64>) -> Result<()> {
        ensure!(
            billed.is_none_or(is_amount),
            "a price must be a finite number from 0"
        );
        self.change(|statement| {
            let mut charges = statement.charges.iter_mut();
            let charge = charges
                .find(|charge| charge.id == id)
                .with_context(|| format!("`{id}` is not in the spending ledger"))?;
            charge.confirmed = true;
            charge.billed = billed.or(charge.billed);
            Ok(())
        })
    }

    fn change(&self, edit: impl FnOnce(&mut Statement) -> Result<()>) -> Result<()> {
        let _lock = self.lock.lock()?;
        let mut statement = self.statement()?;
        edit(&mut statement)?;
        let charges = statement.charges;
        self.file.write_stored(FORMAT_VERSION, &Stored { charges })
    }
}

impl Reservation {
    pub fn id(&self) -> &str {
        &self.id
    }
}

impl Charge {
    /// The amount that counts against the budget: the bill, or else the estimate.
    pub fn amount(&self) -> f64 {
        self.billed.unwrap_or(self.reserved)
    }
}

impl Statement {
    pub fn charge(&self, id: &str) -> Option<&Charge> {
        self.charges.iter().find(|charge| charge.id == id)
    }

    /// The sum of the bills, and of the estimates for the charges that have no bill yet.
    pub fn committed(&self) -> f64 {
        let amounts = self.charges.iter().map(Charge::amount);
        // `sum` would give −0 for an empty ledger.
        rounded(amounts.fold(0.0, |sum, amount| sum + amount))
    }

    /// The rest of the budget. It is negative if the bills have exceeded the budget.
    pub fn remaining(&self) -> Option<f64> {
        self.budget.map(|budget| rounded(budget - self.committed()))
    }

    /// The statement as it would be without the charge under `id`.
    #[must_use]
    pub fn without(mut self, id: &str) -> Self {
        self.charges.retain(|charge| charge.id != id);
        self
    }

    fn add(&mut self, id: &str, permit: &Permit) -> Result<()> {
        ensure!(
            self.charge(id).is_none(),
            "`{id}` is already in the spending ledger, and nothing is bought twice"
        );
        self.ensure_within_budget(permit)?;
        self.charges.push(Charge {
            id: id.to_owned(),
            reserved: permit.amount(),
            confirmed: false,
            billed: None,
        });
        Ok(())
    }

    /// Fails if the permit's amount would exceed the budget.
    pub fn ensure_within_budget(&self, permit: &Permit) -> Result<()> {
        let (amount, committed) = (permit.amount(), self.committed());
        match self.budget {
            Some(budget) if rounded(committed + amount) > budget => bail!(
                "the estimate of {amount} does not fit the budget of {budget}, of which {committed} is spent or reserved; make the work smaller, or {}",
                self.budget_advice
            ),
            _ => Ok(()),
        }
    }
}

/// Parses the value of the budget variable `name`. Empty means no budget, and 0 allows no spending.
pub fn parse_budget(name: &str, value: &str) -> Result<Option<f64>> {
    if value.trim().is_empty() {
        return Ok(None);
    }
    match value.trim().parse() {
        Ok(budget) if is_amount(budget) => Ok(Some(budget)),
        _ => bail!("`{name}` must be a number from 0, such as `2.5`, but it is: {value:?}"),
    }
}

fn is_amount(amount: f64) -> bool {
    amount.is_finite() && amount >= 0.0
}

/// An amount without the error that a sum of decimal fractions has.
pub fn rounded(amount: f64) -> f64 {
    (amount * STEPS_PER_UNIT).round() / STEPS_PER_UNIT
}
