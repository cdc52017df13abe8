//! The outputs, and the members of lists, that a spec calls for and that neither side has.

use std::collections::HashSet;

use super::slots::Slot;
use crate::diagnostic::{Error, Reason, Result};
use crate::discover::Entry;
use crate::spec::{Binding, Output, OutputId, Spec};
use crate::words::member_name;

/// More absent members of one list than this would only bury the report, and one is enough to stop the run.
const MAX_ABSENT: usize = 10_000;

/// The outputs that are not optional. `identify` says which output a slot is.
pub(crate) fn absent_outputs(slots: &[Slot], spec: &Spec, identify: fn(&Slot) -> Option<OutputId>) -> Vec<String> {
    let present: HashSet<usize> = slots.iter().filter_map(identify).map(|id| id.index).collect();
    let absent =
        spec.outputs().iter().enumerate().filter(|(index, output)| !output.optional && !present.contains(index));
    absent.map(|(_, output)| output.name.clone()).collect()
}

/// A list with some of its members owes the rest, and may have no more than the spec allows.
pub(crate) fn absent_members(slots: &[Slot], spec: &Spec, binding: &Binding) -> Result<Vec<String>> {
    let (mut lengths, mut taken) = (vec![0u64; spec.outputs().len()], HashSet::new());
    for slot in slots {
        let Some(OutputId { index, member }) = slot.stands_for() else { continue };
        let is_waived_whole = member.is_none() && slot.golden.iter().chain(&slot.actual).any(Entry::is_marker);
        // A tensor with the list's own name counts as its first member.
        let member = member.unwrap_or(0) as u64;
        taken.insert((index, member));
        if !slot.golden.is_empty() && !is_waived_whole {
            lengths[index] = member.saturating_add(1).max(lengths[index]);
        }
    }
    let found = |list: &Output| spec.output_id(&list.name).map_or(0, |id| lengths[id.index]);
    let mut absent = Vec::new();
    for (index, list) in spec.outputs().iter().enumerate().filter(|(index, list)| list.is_list && lengths[*index] > 0) {
        let (name, allowed) = (&list.name, binding.member_counts(index, found)?);
        if lengths[index] > *allowed.end() {
            let (last, most) = (lengths[index] - 1, allowed.end());
            let message =
                format!("the list `{name}` has a golden for member {last}, but its `list_length` allows {most}");
            return Err(Error::new(Reason::BadGolden, message)
                .with_fix("number members from 0, remove stale ones, or correct the case's inputs"));
        }
        let members = (0..lengths[index].max(*allowed.start())).filter(|&member| !taken.contains(&(index, member)));
        absent.extend(members.take(MAX_ABSENT).map(|member| member_name(name, member)));
    }
    Ok(absent)
}
