//! A probe is one family of cases. Each is a file here, and a line in [`PROBES`].

mod declared;
mod shapes;

use super::{Maker, Prepared};
use crate::diagnostic::{Diagnostic, Result};
use crate::operator::Operator;

pub(super) const PROBES: &[&dyn Probe] = &[&declared::Declared, &shapes::Shapes];

pub(super) trait Probe: Sync {
    /// The names of its cases for this operator. `count` is how many cases the user asks specchk to choose.
    fn names(&self, operator: &dyn Operator, count: usize) -> Vec<String>;

    /// What its cases would leave out. An error means that it has no legal case at all.
    fn survey(&self, _maker: &Maker, _count: usize) -> Result<Vec<Diagnostic>> {
        Ok(Vec::new())
    }

    /// The case at this place among its names. `findings` gets what making it has shown to be wrong with the operator.
    fn design<'a>(&self, maker: &Maker<'a>, number: usize, findings: &mut Vec<Diagnostic>) -> Result<Prepared<'a>>;
}
