//! A record of spending that holds a budget across restarts, threads and processes.
//!
//! An amount is on disk before the request that spends it is sent, so a crash can only count too
//! much. Each change reads the file again under a lock and replaces it atomically.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use simgate_jail::{JailedPath, is_not_found};

use crate::Permit;

const FORMAT_VERSION: u32 = 1;
/// Room for about 400,000 charges.
const MAX_FILE_BYTES: u64 = 64 << 20;
/// Sums are rounded to this fraction of a unit, so that 0.1 and 0.2 fit a budget of 0.3.
const STEPS_PER_UNIT: f64 = 1e9;

/// The charges in one folder, and the most that they may add up to.
#[derive(Clone, Debug)]
pub struct Ledger {
    file: JailedPath,
    lock: JailedPath,
    budget: Option<f64>,
}

/// Proof that a permit's amount is in the ledger, and that its id was not there before.
#[derive(Debug)]
#[must_use = "the amount stays reserved"]
pub struct Reservation {
    id: String,
}

/// What one purchase costs.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Charge {
    pub id: String,
    /// The estimate that was allowed.
    pub reserved: f64,
    /// Whether the seller is known to have the order.
    pub confirmed: bool,
    /// The seller's price, which counts in place of the estimate.
    pub billed: Option<f64>,
}

/// The ledger at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Statement {
    pub budget: Option<f64>,
    pub charges: Vec<Charge>,
}

#[derive(Deserialize, Serialize)]
struct Stored {
    format_version: u32,
    charges: Vec<Charge>,
}

impl Ledger {
    /// Touches no file. With no budget, spending is recorded but not limited.
    pub fn new(folder: &JailedPath, budget: Option<f64>) -> Result<Self> {
        Ok(Self {
            file: folder.child("ledger.json")?,
            lock: folder.child("ledger.lock")?,
            budget,
        })
    }

    pub fn budget(&self) -> Option<f64> {
        self.budget
    }

    /// A ledger that cannot be read is an error, never an empty one.
    pub fn statement(&self) -> Result<Statement> {
        let unreadable = "the spending ledger cannot be read, so nothing may be spent";
        let charges = match self.file.read_stored(MAX_FILE_BYTES, FORMAT_VERSION) {
            Ok(Stored { charges, .. }) => charges,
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
            charges,
        })
    }

    /// Counts the permit's amount against the budget. An id can be reserved only once.
    pub fn reserve(&self, id: &str, permit: Permit) -> Result<Reservation> {
        self.change(|statement| {
            ensure!(
                statement.charge(id).is_none(),
                "`{id}` is already in the spending ledger, and nothing is bought twice"
            );
            statement.ensure_room(&permit)?;
            statement.charges.push(Charge {
                id: id.to_owned(),
                reserved: permit.amount(),
                confirmed: false,
                billed: None,
            });
            Ok(())
        })?;
        Ok(Reservation { id: id.to_owned() })
    }

    /// Takes back a reservation whose order certainly was not placed.
    pub fn release(&self, reservation: Reservation) -> Result<()> {
        self.change(|statement| {
            statement
                .charges
                .retain(|charge| charge.id != reservation.id);
            Ok(())
        })
    }

    /// Notes that the seller has the order, and its price if there is one yet.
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
        self.file.write_json(&Stored {
            format_version: FORMAT_VERSION,
            charges: statement.charges,
        })
    }
}

impl Reservation {
    pub fn id(&self) -> &str {
        &self.id
    }
}

impl Charge {
    /// What counts against the budget.
    pub fn amount(&self) -> f64 {
        self.billed.unwrap_or(self.reserved)
    }
}

impl Statement {
    pub fn charge(&self, id: &str) -> Option<&Charge> {
        self.charges.iter().find(|charge| charge.id == id)
    }

    /// The bills, and the estimates of what has no bill yet.
    pub fn committed(&self) -> f64 {
        let amounts = self.charges.iter().map(Charge::amount);
        rounded(amounts.fold(0.0, |sum, amount| sum + amount))
    }

    /// What is left of the budget. It is negative once bills have overrun it.
    pub fn remaining(&self) -> Option<f64> {
        self.budget.map(|budget| rounded(budget - self.committed()))
    }

    /// Fails if the permit's amount would overrun the budget.
    pub fn ensure_room(&self, permit: &Permit) -> Result<()> {
        let (amount, committed) = (permit.amount(), self.committed());
        match self.budget {
            Some(budget) if rounded(committed + amount) > budget => bail!(
                "the estimate of {amount} does not fit the budget of {budget}, of which {committed} is spent or reserved; make the work smaller, or ask the operator for a higher budget"
            ),
            _ => Ok(()),
        }
    }
}

/// Reads a budget variable. Unset or empty is no budget, and 0 allows no spending.
pub fn parse_budget(name: &str, value: &str) -> Result<Option<f64>> {
    match value.trim().parse() {
        _ if value.trim().is_empty() => Ok(None),
        Ok(budget) if is_amount(budget) => Ok(Some(budget)),
        _ => bail!("`{name}` must be a number from 0, such as `2.5`, but it is: {value:?}"),
    }
}

fn is_amount(amount: f64) -> bool {
    amount.is_finite() && amount >= 0.0
}

fn rounded(amount: f64) -> f64 {
    (amount * STEPS_PER_UNIT).round() / STEPS_PER_UNIT
}
