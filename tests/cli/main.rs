//! End-to-end tests, which run the binary on files as a user would.

mod check;
#[cfg(unix)]
mod ci_page;
mod cross_check;
mod damaged;
mod extremes;
mod formats;
mod hints;
mod inference;
mod limits;
mod lists;
mod metrics;
mod pad;
mod pairing;
mod regions;
mod reports;
mod shards;
mod silent_gaps;
mod spec_checks;
mod standards;
mod support;
#[cfg(target_os = "linux")]
mod system;
mod tolerances;
