//! Whether a failure needs a view, or offsets past 2^31.

use super::Experiments;
use crate::diagnostic::{Result, Verdict};
use crate::operator::{Case, Layout};
use crate::results::Trigger;

impl Experiments<'_, '_, '_, '_> {
    pub(super) fn layouts(&mut self, case: &Case) -> Result<()> {
        let conditions = &case.conditions;
        for input in &case.inputs {
            let (name, asked) = (&input.name, conditions.layouts.get(&input.name).copied());
            if asked.is_none() && input.strides.is_none() {
                continue;
            }
            let plain = |case: &mut Case| match input.strides {
                Some(_) => _ = case.conditions.layouts.insert(name.clone(), Layout::Contiguous),
                None => _ = case.conditions.layouts.remove(name),
            };
            // An expanded input has other values than the plain one, so those are kept.
            let passes = match asked.filter(|layout| layout.overlaps()) {
                Some(_) => self.passes_on_same_values(case, plain)?,
                None => self.passes_with(case, plain)?,
            };
            let Some(passes) = passes else { continue };
            let (trigger, advice) = match asked {
                Some(Layout::Huge) => (Trigger::Huge, "; suspect an index that is multiplied by a stride in 32 bits"),
                _ => (Trigger::Layout, ""),
            };
            let layout = asked.map_or("strided as in the example", Layout::words);
            self.add(
                trigger,
                format!("fails when `{name}` is {layout}, and passes on a contiguous copy{advice}"),
                Some(passes),
            );
        }
        let same_values = conditions.upstream.filter(|&layout| layout == Layout::Constant).map(|_| Layout::Contiguous);
        if let Some(layout) = conditions.upstream
            && let Some(passes) = self.passes_with(case, |case| case.conditions.upstream = same_values)?
        {
            let example = if layout == Layout::Constant { ", as after `.sum()`" } else { "" };
            let message = format!(
                "fails when the upstream gradient is {}{example}, and passes with a contiguous one",
                layout.words()
            );
            self.add(Trigger::Layout, message, Some(passes));
        }
        if conditions.is_tiled
            && let Some(passes) = self.passes_with(case, |case| case.conditions.is_tiled = false)?
        {
            // A library may choose another method for so large a call.
            let advice = if self.failure.has_small_errors() { "" } else { "; suspect a 32-bit offset" };
            let message =
                format!("fails when a tensor has over 2^31 elements, and passes on the same rows alone{advice}");
            self.add(Trigger::Huge, message, Some(passes));
        }
        Ok(())
    }

    fn passes_on_same_values(&mut self, case: &Case, change: impl FnOnce(&mut Case)) -> Result<Option<Case>> {
        let mut call = self.failure.prepared.call.clone();
        change(&mut call.case);
        let prepared = self.lab.maker.prepare_with(&call, call.inputs.clone()).ok();
        let trial = self.lab.launch(prepared)?.filter(|trial| trial.outcomes.verdict() == Verdict::Pass);
        Ok(trial.map(|_| call.case).filter(|changed| changed != case))
    }
}
