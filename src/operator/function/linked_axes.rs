//! Finds which axes of an example change together, by asking the reference.
//!
//! Axes of equal size start as one size. Some of them become a size of their own only if the reference accepts them both
//! smaller and larger than the rest. So neither broadcasting nor a slice that happens to fit can part them.

use super::Made;
use super::example::Example;
use crate::operator::{Case, Rejection, Rows};

/// The trials use sizes of about this much, so that they are cheap.
const SMALL: u64 = 8;
const MAX_TRIALS_TO_SPLIT: usize = 24;

type Accepts<'a> = &'a dyn Fn(&Made) -> Result<(), Rejection>;

impl Example {
    pub(super) fn link_axes(&mut self, accepts: Accepts) -> Result<(), Rejection> {
        let pinned = self.pinned_sizes();
        for (own, axes) in self.made.tensors.iter().zip(&mut self.axes) {
            for (&size, axis) in own.tensor.shape.iter().zip(axes).filter(|own| *own.0 > 1 && !pinned.contains(own.0)) {
                self.sizes.extend((!self.sizes.contains(&size)).then_some(size));
                *axis = self.sizes.iter().position(|&known| known == size).map(|at| (at, 1));
            }
        }
        let mut small = self.sizes.clone();
        let mut order = Vec::from_iter(0..small.len());
        order.sort_by_key(|&at| std::cmp::Reverse(small[at]));
        for at in order.into_iter().filter(|&at| self.sizes[at] > SMALL) {
            let tried = with(&small, at, SMALL);
            if self.trial(&tried, accepts)? != Some(false) {
                small = tried;
            }
        }
        self.split(&mut small, accepts)?;
        self.join_multiples(&small, accepts)
    }

    /// Offsets such as `cu_seqlens` end at the size of an axis. Neither that axis nor their own can change.
    fn pinned_sizes(&self) -> Vec<u64> {
        let sizes: Vec<u64> = self.made.tensors.iter().flat_map(|own| own.tensor.shape.clone()).collect();
        let ends = self.made.tensors.iter().zip(&self.domains).filter_map(|(own, domain)| {
            let own =
                Some(&own.tensor).filter(|own| own.dtype.is_integer() && own.shape.len() == 1 && own.len() > 1)?;
            let [first, last] = [0, own.len() - 1].map(|at| own.floats_at(at, 1).map_or(0, |value| value[0] as u64));
            let rises = domain.rows == Some(Rows::Rising) || own.len() == 2;
            (rises && first == 0 && sizes.contains(&last)).then_some([last, own.len()])
        });
        ends.flatten().collect()
    }

    /// Whether the reference accepts these sizes. `None` if they are too large to tell.
    fn trial(&self, sizes: &[u64], accepts: Accepts) -> Result<Option<bool>, Rejection> {
        let dtypes = self.dtypes_in(&Case::default());
        match self.make((sizes, &dtypes), (0, false), 1 << 22).and_then(|made| accepts(&made)) {
            Ok(()) => Ok(Some(true)),
            Err(fatal @ Rejection::Fatal(_)) => Err(fatal),
            Err(rejection) => Ok((!rejection.is_past_limit()).then_some(false)),
        }
    }

    /// The tensor and the axis of each use of a size.
    fn uses_of(&self, size: usize) -> Vec<(usize, usize)> {
        let all = self.axes.iter().enumerate().flat_map(|(at, axes)| (0..axes.len()).map(move |axis| (at, axis)));
        all.filter(|&(at, axis)| self.axes[at][axis].is_some_and(|own| own.0 == size)).collect()
    }

    fn assign(&mut self, uses: &[(usize, usize)], to: (usize, u64)) {
        uses.iter().for_each(|&(at, axis)| self.axes[at][axis] = Some(to));
    }

    fn split(&mut self, small: &mut Vec<u64>, accepts: Accepts) -> Result<(), Rejection> {
        let (mut size, mut trials) = (0, 0);
        while size < self.sizes.len() {
            let uses = self.uses_of(size);
            // The axes at one place in their tensors, such as the length in `q`, `k` and `v`, and then each alone.
            let from_end = |&(at, axis): &(usize, usize)| self.axes[at].len() - axis;
            let same_place = |own| uses.iter().copied().filter(|other| from_end(other) == from_end(own)).collect();
            let mut groups: Vec<Vec<_>> =
                uses.iter().map(same_place).chain(uses.iter().map(|&own| vec![own])).collect();
            let mut seen = std::collections::HashSet::new();
            groups.retain(|group| seen.insert(group.clone()));
            for group in groups {
                let left = self.uses_of(size);
                if trials == MAX_TRIALS_TO_SPLIT
                    || group.len() >= left.len()
                    || !group.iter().all(|own| left.contains(own))
                {
                    continue;
                }
                let (new, usual) = (self.sizes.len(), small[size]);
                self.assign(&group, (new, 1));
                self.sizes.push(self.sizes[size]);
                small.push(usual);
                trials += 1;
                // A size of 1 would broadcast, so beside a small size it is the others that grow.
                let smaller = if usual > 3 { with(small, new, usual - 2) } else { with(small, size, usual + 2) };
                if self.trial(&with(small, new, usual + 2), accepts)? != Some(true)
                    || self.trial(&smaller, accepts)? != Some(true)
                {
                    self.assign(&group, (size, 1));
                    self.sizes.pop();
                    small.pop();
                }
            }
            size += 1;
        }
        Ok(())
    }

    /// Sizes that cannot change alone may be multiples of each other, as packed weights and their scales are.
    fn join_multiples(&mut self, small: &[u64], accepts: Accepts) -> Result<(), Rejection> {
        let mut stuck = Vec::new();
        for at in (0..small.len()).filter(|&at| small[at] == self.sizes[at]) {
            stuck.extend((self.trial(&with(small, at, 2 * small[at]), accepts)? == Some(false)).then_some(at));
        }
        let Some(&least) = stuck.iter().min_by_key(|&&at| self.sizes[at]) else { return Ok(()) };
        stuck.retain(|&at| at != least && self.sizes[at].is_multiple_of(self.sizes[least]));
        let before = self.axes.clone();
        for &at in &stuck {
            self.assign(&self.uses_of(at), (least, self.sizes[at] / self.sizes[least]));
        }
        if stuck.is_empty() || self.trial(&with(small, least, 2 * small[least]), accepts)? != Some(true) {
            self.axes = before;
            return Ok(());
        }
        for at in stuck.into_iter().rev() {
            self.sizes.remove(at);
            self.axes.iter_mut().flatten().flatten().for_each(|axis| axis.0 -= usize::from(axis.0 > at));
        }
        Ok(())
    }

    /// Each size is called after the first axis that has it.
    pub(super) fn named_sizes(&self) -> Vec<(String, u64)> {
        let name = |size: usize| {
            let is_whole = |&(at, axis): &(usize, usize)| self.axes[at][axis] == Some((size, 1));
            let (at, axis) = self.uses_of(size).into_iter().find(is_whole).unwrap_or_default();
            format!("{}.shape[{axis}]", self.made.tensors[at].name)
        };
        self.sizes.iter().enumerate().map(|(at, &size)| (name(at), size)).collect()
    }
}

fn with(sizes: &[u64], at: usize, size: u64) -> Vec<u64> {
    let mut changed = sizes.to_vec();
    changed[at] = size;
    changed
}
