//! The members that a case owes for each output that is a list.

use std::collections::{HashMap, HashSet};

use crate::diagnostic::{Error, Reason, Result};
use crate::spec::{Binding, Output, Spec};
use crate::suite::pairing::{Slot, sort_slots};
use crate::suite::policy::Policy;
use crate::tensor::Entry;

/// More absent members than this would only bury the report.
const MOST_OWED: u64 = 10_000;

/// The output that a slot is, or which member of it. A tensor in a subfolder stands in for none.
pub(super) fn declared_as<'s>(slot: &Slot, spec: &'s Spec, policy: &Policy) -> Option<(&'s Output, Option<usize>)> {
    spec.output_and_member(&policy.identify(&slot.name).filter(|name| slot.name.starts_with(name))?)
}

/// A list with some of its members owes the rest, and may have no more than the spec allows.
pub(super) fn add_list_members(slots: &mut Vec<Slot>, spec: &Spec, policy: &Policy, binding: &Binding) -> Result<()> {
    let lists = || spec.outputs().iter().filter(|output| output.is_list);
    if lists().next().is_none() {
        return Ok(());
    }
    lists().for_each(|list| spread_markers(slots, list, spec, policy));

    // A tensor with the list's own name counts as its first member.
    let (mut lengths, mut taken) = (HashMap::<&str, u64>::new(), HashSet::new());
    for slot in slots.iter() {
        let Some((list, member)) = declared_as(slot, spec, policy) else { continue };
        let is_waived_whole = member.is_none() && (is_marker(&slot.golden) || is_marker(&slot.actual));
        let member = member.unwrap_or(0) as u64;
        taken.insert((list.name.as_str(), member));
        if !slot.golden.is_empty() && !is_waived_whole {
            let length = lengths.entry(&list.name).or_default();
            *length = member.saturating_add(1).max(*length);
        }
    }
    let found = |list: &Output| lengths.get(list.name.as_str()).copied().unwrap_or(0);
    for list in lists().filter(|list| found(list) > 0) {
        let (name, allowed) = (list.name.as_str(), binding.member_counts(list, found));
        if found(list) > *allowed.end() {
            let (last, most) = (found(list) - 1, allowed.end());
            let message =
                format!("the list `{name}` has a golden for member {last}, but its `list_length` allows {most}");
            return Err(Error::new(Reason::BadGolden, message)
                .with_fix("number members from 0, remove stale ones, or correct the case's inputs"));
        }
        let owed = 0..found(list).max(*allowed.start()).min(MOST_OWED);
        let absent = owed.filter(|&member| !taken.contains(&(name, member)));
        slots.extend(absent.map(|member| Slot { name: format!("{name}_{member}"), ..Slot::default() }));
        sort_slots(slots, Some(spec));
    }
    Ok(())
}

fn is_marker(side: &[Entry]) -> bool {
    matches!(side, [entry] if entry.is_marker())
}

/// A marker with the list's own name stands for each member that its side lacks.
fn spread_markers(slots: &mut Vec<Slot>, list: &Output, spec: &Spec, policy: &Policy) {
    let is_lone_marker = |slot: &Slot| {
        let is_markers_only = [&slot.actual, &slot.golden].iter().all(|side| side.is_empty() || is_marker(side));
        slot.name == list.name && is_markers_only
    };
    let Some(at) = slots.iter().position(is_lone_marker) else { return };
    let markers = [slots[at].actual.clone(), slots[at].golden.clone()];
    let is_member = |slot: &&mut Slot| {
        declared_as(slot, spec, policy).is_some_and(|(output, member)| output.name == list.name && member.is_some())
    };
    let mut is_spread = false;
    for member in slots.iter_mut().filter(is_member) {
        for (side, marker) in [&mut member.actual, &mut member.golden].into_iter().zip(&markers) {
            if side.is_empty() && !marker.is_empty() {
                side.clone_from(marker);
                is_spread = true;
            }
        }
    }
    // The marker's own row stays unless the members now tell all that it would.
    if is_spread && markers.iter().any(Vec::is_empty) {
        slots.remove(at);
    }
}
