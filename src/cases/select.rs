//! Narrows a suite to the user's filters, and to one machine's share.

use std::path::Path;
use std::str::FromStr;

use rayon::prelude::*;

use crate::diagnostic::{Error, Flag, Reason, Result, by_front_end};
use crate::files;
use crate::pairing::Globs;
use crate::results::{ShardStamp, case_order};
use crate::yaml;

#[derive(Default)]
pub(crate) struct Selection {
    pub filters: Vec<String>,
    pub shard: Option<Shard>,
    /// All else that decides the cases and their verdicts. Every shard of a run must have the same.
    pub settings: Vec<String>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Shard {
    /// From 1.
    index: u32,
    count: u32,
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers =
            text.split_once('/').and_then(|(index, count)| index.trim().parse().ok().zip(count.trim().parse().ok()));
        let shard = numbers.map(|(index, count)| Self { index, count });
        shard.filter(|shard| (1..=shard.count).contains(&shard.index) && shard.count <= 1_000_000).ok_or_else(|| {
            Error::usage(format!("`{text}` is not a shard"))
                .with_fix("write I/N with I from 1 to N and N up to 1,000,000, as in --shard 2/8")
        })
    }
}

impl Shard {
    /// By the case's name alone, so that adding a case moves no other.
    fn owns(self, case: &str) -> bool {
        // A CRC is linear, so similar names would share their low bits without the multiplication.
        let mixed = u64::from(crc32fast::hash(case.as_bytes())).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        (mixed * u64::from(self.count)) >> 32 == u64::from(self.index - 1)
    }

    fn stamp<'a>(self, suite: impl Iterator<Item = &'a str>) -> ShardStamp {
        let mut digest = crc32fast::Hasher::new();
        for text in suite {
            digest.update(text.as_bytes());
            digest.update(b"\0");
        }
        let suite = format!("{:08x}", digest.finalize());
        ShardStamp { index: self.index, count: self.count, suite, left_to_others: Vec::new() }
    }
}

impl Selection {
    /// Narrows `cases` to the filters and then to the shard, in the report's order.
    /// `shared` gives, for a case that every shard's machine can see, its spec if it has one.
    pub(crate) fn apply<'a, Case: Send>(
        &self,
        cases: &mut Vec<(String, Case)>,
        root: &Path,
        shared: impl Fn(&Case) -> Option<Option<&'a Path>>,
    ) -> Result<Option<ShardStamp>> {
        if cases.is_empty() {
            return Err(Error::in_file(Reason::NothingToCompare, root, "holds no case").with_fix(format!(
                "a case is a folder OP/CASE under the golden root{}",
                by_front_end(", or a folder of dumps with --layout ttk", "")
            )));
        }
        let globs = Globs::new(Flag::FILTER, &self.filters);
        globs.check(cases.iter().map(|(name, _)| name.as_str()))?;
        cases.retain(|(name, _)| globs.includes(name));
        cases.par_sort_by(|left, right| case_order(&left.0, &right.0));
        if let Some(twins) = cases.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let message =
                format!("two cases are both called `{}`, since bytes that are not UTF-8 are spelled out", twins[0].0);
            return Err(Error::new(Reason::BadCase, message).with_fix("rename one of their folders"));
        }
        let Some(shard) = self.shard else { return Ok(None) };
        let (names, mut specs): (Vec<&str>, Vec<_>) =
            cases.iter().filter_map(|(name, case)| Some((name.as_str(), shared(case)?))).unzip();
        specs.dedup();
        // A spec that cannot be read is an error in the shards that need it.
        let specs: Vec<String> =
            specs.into_iter().flatten().filter_map(|spec| files::read_text(spec, yaml::MAX_MIB).ok()).collect();
        let texts = specs.iter().chain(&self.filters).chain(&self.settings);
        let mut stamp = shard.stamp(names.into_iter().chain(texts.flat_map(|text| text.lines())));
        let unshared = cases.iter().filter(|(name, case)| !shard.owns(name) && shared(case).is_none());
        stamp.left_to_others = unshared.map(|(name, _)| name.clone()).collect();
        cases.retain(|(name, _)| shard.owns(name));
        Ok(Some(stamp))
    }
}
