//! The search on operators and kernels that live in memory.

mod mistakes;
mod sessions;

use super::Search;
use crate::cases::{Design, Selection, Suite};
use crate::context::Context;
use crate::diagnostic::{Result, Verdict};
use crate::discover::{Entry, Listing};
use crate::formula::Limits;
use crate::kernel::{Kernel, Launch, Session};
use crate::operator::{Answer, Call, GoldenSource, Operator, OutputSignature};
use crate::results::{Report, conclude};
use crate::tensor::Tensor;
use crate::tolerance::Tolerance;

fn only_y(tensor: Tensor<'static>) -> Listing {
    Listing::of_entries(vec![Entry::in_memory("y", tensor)])
}

fn search(operator: &dyn Operator, kernel: &dyn Kernel, seed: u64, shrinks: bool) -> Report {
    let context = Context::default();
    let suite = Suite::new(&context, vec![operator], (seed, Limits::default()), Vec::new());
    let suite = suite.designed(&Design { count: Some(60), ..Design::default() }, &Selection::default()).unwrap();
    let search =
        Search { kernel, golden: None, repeat: 1, parallel: 1, top: 1, shrinks, keep: None, repeat_with: None };
    let super::Findings { results, shrunk, .. } = search.run(&suite).unwrap();
    Report { shrunk: Some(shrunk), ..conclude("run", results, None, false) }
}
