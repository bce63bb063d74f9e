//! A simulation's values after checking: defaults filled in, and infinity a number like any other.

use std::fmt;
use std::ops::Index;

/// What a value's type does not have reads as null, NaN, empty or false.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Node {
    Null,
    Flag(bool),
    Number(f64),
    Text(String),
    List(Vec<Node>),
    Object(Vec<(&'static str, Node)>),
}

impl Node {
    /// The name of an object's type.
    pub(crate) fn kind(&self) -> &str {
        self["type"].text()
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub(crate) fn is_true(&self) -> bool {
        matches!(self, Self::Flag(true))
    }

    pub(crate) fn optional(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            _ => None,
        }
    }

    pub(crate) fn number(&self) -> f64 {
        self.optional().unwrap_or(f64::NAN)
    }

    /// A count or an axis.
    pub(crate) fn whole(&self) -> usize {
        self.number() as usize
    }

    pub(crate) fn text(&self) -> &str {
        match self {
            Self::Text(text) => text,
            _ => "",
        }
    }

    pub(crate) fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    /// A list of numbers, for which one number alone may stand.
    pub(crate) fn numbers(&self) -> Vec<f64> {
        let listed = self.items().iter().map(Self::number);
        listed.chain(self.optional()).collect()
    }

    pub(crate) fn array<const N: usize>(&self) -> [f64; N] {
        std::array::from_fn(|index| self[index].number())
    }

    /// Whether two objects differ in nothing but their names.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let Self::Object(fields) = self else {
            return self == other;
        };
        fields
            .iter()
            .all(|(field, value)| *field == "name" || *value == other[*field])
    }
}

impl Index<&str> for Node {
    type Output = Self;

    fn index(&self, name: &str) -> &Self {
        let Self::Object(fields) = self else {
            return &Self::Null;
        };
        let field = fields.iter().find(|field| field.0 == name);
        field.map_or(&Self::Null, |field| &field.1)
    }
}

impl Index<usize> for Node {
    type Output = Self;

    fn index(&self, index: usize) -> &Self {
        self.items().get(index).unwrap_or(&Self::Null)
    }
}

/// A place in the JSON. It costs nothing until it is shown, as `structures[0].medium`.
#[derive(Clone, Copy)]
pub(crate) enum Path<'a> {
    Root,
    Field(&'a Path<'a>, &'a str),
    Item(&'a Path<'a>, usize),
}

impl<'a> Path<'a> {
    pub(crate) fn field(&'a self, name: &'a str) -> Self {
        Self::Field(self, name)
    }

    pub(crate) fn item(&'a self, index: usize) -> Self {
        Self::Item(self, index)
    }

    /// The same place as `/structures/0/medium`, which is where an HDF5 file keeps its array.
    pub(crate) fn pointer(&self) -> String {
        match self {
            Self::Root => String::new(),
            Self::Field(parent, name) => format!("{}/{name}", parent.pointer()),
            Self::Item(parent, index) => format!("{}/{index}", parent.pointer()),
        }
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => formatter.write_str("$"),
            Self::Field(Self::Root, name) => write!(formatter, "{name:.60}"),
            Self::Field(parent, name) => write!(formatter, "{parent}.{name:.60}"),
            Self::Item(parent, index) => write!(formatter, "{parent}[{index}]"),
        }
    }
}
