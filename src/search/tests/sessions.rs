//! An operator needs no spec, and a session lasts until its kernel crashes.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::*;
use crate::diagnostic::{Finding, Reason};
use crate::dtype::Dtype;
use crate::operator::{Expected, Input, Rejection, Signature};
use crate::pairing::SpecNames;
use crate::tolerance::TolerancePolicy;

/// `y = x`, for a vector.
struct Identity<'a>(Signature, TolerancePolicy<'a>);

fn copy_of_x(call: &Call) -> Listing {
    let (_, x) = call.tensors().next().unwrap();
    only_y(Tensor::from_bytes("y", x.dtype, x.shape.clone(), x.bytes_at(0, x.len() as usize).unwrap()))
}

impl Operator for Identity<'_> {
    fn name(&self) -> &str {
        "identity"
    }

    fn path(&self) -> &Path {
        Path::new("identity.py")
    }

    fn outputs(&self) -> SpecNames<'_> {
        SpecNames { spec: None, policy: &self.1 }
    }

    fn signature(&self) -> Result<&Signature> {
        Ok(&self.0)
    }

    fn expect(&self, call: &mut Call, _: Limits) -> Result<Expected<'_>, Rejection> {
        Ok(Expected::new(self.outputs(), call.full_name().into(), copy_of_x(call), GoldenSource::Program))
    }
}

/// It crashes on more than `max_elements`.
#[derive(Default)]
struct Worker {
    max_elements: u64,
    starts: AtomicU64,
    crashes: AtomicU64,
}

struct Started<'a> {
    worker: &'a Worker,
    has_crashed: bool,
}

impl Kernel for Worker {
    fn start(&self, _: &Context) -> Result<Box<dyn Session + '_>> {
        self.starts.fetch_add(1, Relaxed);
        Ok(Box::new(Started { worker: self, has_crashed: false }))
    }
}

impl Session for Started<'_> {
    fn call(&mut self, _: &Context, call: &Call, _: &OutputSignature) -> Result<Launch> {
        assert!(!self.has_crashed, "a session was used after its crash");
        self.has_crashed = call.case.elements() > self.worker.max_elements;
        self.worker.crashes.fetch_add(self.has_crashed.into(), Relaxed);
        let answer =
            if self.has_crashed { Answer::Failed(Finding::Exited(1)) } else { Answer::Outputs(copy_of_x(call)) };
        Ok(answer.into())
    }
}

fn search_on(worker: &Worker) -> Report {
    let (name, prefix, axes) = ("x".to_owned(), String::new(), Vec::new());
    let x = Input {
        name,
        is_optional: false,
        is_list: false,
        ranks: 1..=1,
        prefix,
        axes,
        integer_use: None,
        domain: Default::default(),
        is_written: false,
        may_be_overwritten: false,
    };
    let signature = Signature { inputs: vec![x], dtypes: vec![vec![Some(Dtype::Float32)]], ..Signature::default() };
    search(&Identity(signature, TolerancePolicy::new(None, &Tolerance::default())), worker, 0, true)
}

#[test]
fn one_session_serves_every_case() {
    let worker = Worker { max_elements: u64::MAX, ..Worker::default() };
    let report = search_on(&worker);
    assert_eq!((report.verdict, report.summary.pass, worker.starts.into_inner()), (Verdict::Pass, 60, 1));
}

#[test]
fn a_kernel_starts_again_after_each_crash_and_the_crash_is_shrunk() {
    let worker = Worker { max_elements: 100, ..Worker::default() };
    let shrunk = search_on(&worker).shrunk.unwrap().remove(0);
    assert_eq!((shrunk.title.as_str(), shrunk.reason), ("x float32[101]", Some(Reason::Crashed)));
    assert_eq!(shrunk.passing_neighbour.as_deref(), Some("x float32[100]"));
    let (starts, crashes) = (worker.starts.into_inner(), worker.crashes.into_inner());
    assert!(crashes > 1 && (crashes..=crashes + 1).contains(&starts), "{starts} starts, {crashes} crashes");
}
