//! Keeps a run short, by what its earlier calls have cost.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::cases::{LeftOut, Planned, SWEEP};
use crate::causes::Cause;
use crate::diagnostic::Verdict;
use crate::judge::{Depth, Outcomes};
use crate::kernel::{Kernel, Launch};
use crate::rounding::Figures;

/// A long axis is left out if the shorter ones show that it would take the kernel longer than this.
const MAX_CALL: Duration = Duration::from_secs(2);
/// After each crash a worker needs seconds to start again.
const MAX_CRASHES_IN_A_PROBE: usize = 2;
const MAX_CRASHES: usize = 6;
/// A failure takes many times longer to judge than a pass, and a few of one probe show all that it can show.
const MAX_FAILURES_IN_THE_SWEEP: usize = 12;
const MAX_FAILURES_IN_A_PROBE: usize = 6;
const MAX_FAILURES_AFTER_THE_SWEEP_FAILED: usize = 2;
/// A diagnosis takes as long as many calls. More are made only while they agree that less precision explains them.
const DIAGNOSES: usize = 1;
const DIAGNOSES_OF_PRECISION: usize = 6;

#[derive(Default)]
pub(super) struct Budget(Mutex<HashMap<String, Spent>>);

/// On one operator.
#[derive(Default)]
struct Spent {
    /// The shortest call, which is the cost of starting one.
    overhead: Option<Duration>,
    /// For each long axis: the last size, and its time beyond that.
    long_axes: HashMap<usize, (u64, Duration)>,
    /// The probe of each call that ended its process.
    crashes: Vec<Option<&'static str>>,
    /// The probe of each call that failed.
    failures: Vec<Option<&'static str>>,
    /// For each diagnosis, whether it was about precision, or had too few elements to tell.
    diagnoses: Vec<bool>,
}

impl Budget {
    fn on<T>(&self, planned: &Planned, work: impl FnOnce(&mut Spent) -> T) -> T {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        work(all.entry(planned.operator.name().to_owned()).or_default())
    }

    /// Why this case should not be tried, if so. A case that someone wrote or saved is left out only if nothing can run.
    pub(super) fn excuse(&self, kernel: &dyn Kernel, planned: &Planned) -> Option<LeftOut> {
        self.on(planned, |spent| {
            let alike = spent.crashes.iter().filter(|&&probe| probe == planned.probe()).count();
            let has_crashed =
                planned.probe().is_some() && (alike >= MAX_CRASHES_IN_A_PROBE || spent.crashes.len() >= MAX_CRASHES);
            if has_crashed || !kernel.is_usable() {
                return Some(LeftOut::Crashes);
            }
            let failures = |probe| spent.failures.iter().filter(|&&own| own == Some(probe)).count();
            let most = match planned.probe()? {
                SWEEP if planned.operator.outputs().spec.is_some() => usize::MAX,
                SWEEP => MAX_FAILURES_IN_THE_SWEEP,
                _ if failures(SWEEP) >= MAX_FAILURES_IN_THE_SWEEP => MAX_FAILURES_AFTER_THE_SWEEP_FAILED,
                _ => MAX_FAILURES_IN_A_PROBE,
            };
            // A broken device would leave no way to explain the failures that have been found.
            let is_too_risky = planned.is_risky() && kernel.may_become_unusable() && !spent.failures.is_empty();
            if failures(planned.probe()?) >= most || is_too_risky {
                return Some(LeftOut::Failures);
            }
            let (axis, size) = planned.long_axis()?;
            let &(last, time) = spent.long_axes.get(&axis)?;
            (time.mul_f64(size as f64 / last as f64) > MAX_CALL).then_some(LeftOut::Slow)
        })
    }

    /// Once a case has failed, no later one can change the verdict. A case that someone wrote has a verdict of its own.
    pub(super) fn depth(&self, planned: &Planned) -> Depth {
        let has_failed = self.on(planned, |spent| spent.failures.iter().any(Option::is_some));
        if has_failed && planned.probe().is_some() { Depth::Hasty } else { Depth::VerdictOnly }
    }

    /// Whether the verdict on the case before this one cannot give a reason to leave this one out.
    pub(super) fn may_run_early(&self, kernel: &dyn Kernel, planned: &Planned) -> bool {
        !planned.is_risky()
            && self.on(planned, |spent| spent.failures.is_empty())
            && self.excuse(kernel, planned).is_none()
    }

    pub(super) fn note_call(&self, kernel: &dyn Kernel, planned: &Planned, launch: &Launch) {
        let elapsed = launch.elapsed.unwrap_or_default();
        self.on(planned, |spent| {
            spent.crashes.extend((kernel.shares_memory() && launch.ends_the_session()).then(|| planned.probe()));
            let overhead = *spent.overhead.insert(spent.overhead.map_or(elapsed, |least| least.min(elapsed)));
            spent.long_axes.extend(planned.long_axis().map(|(axis, size)| (axis, (size, elapsed - overhead))));
        });
    }

    pub(super) fn note_verdict(&self, planned: &Planned, outcomes: &Outcomes) {
        self.on(planned, |spent| spent.failures.extend(outcomes.failure().map(|_| planned.probe())));
    }

    pub(super) fn wants_diagnosis(&self, planned: &Planned, outcomes: &Outcomes) -> bool {
        outcomes.each.iter().any(|own| own.verdict() == Verdict::Fail && own.details.statistics.compared > 0)
            && self.on(planned, |spent| {
                spent.diagnoses.len()
                    < if spent.diagnoses.contains(&false) { DIAGNOSES } else { DIAGNOSES_OF_PRECISION }
            })
    }

    pub(super) fn note_diagnosis(&self, planned: &Planned, outcomes: &Outcomes) {
        let mut failed = outcomes.each.iter().filter(|own| own.verdict() == Verdict::Fail).map(|own| &own.details);
        let is_too_small = failed.clone().all(|own| own.statistics.compared < Figures::MIN_TELLING as u64);
        let is_about_precision = failed.any(|own| own.diagnosis.causes.iter().any(Cause::is_about_precision));
        self.on(planned, |spent| spent.diagnoses.push(is_about_precision || is_too_small));
    }
}
