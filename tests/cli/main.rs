//! End-to-end tests, which run the binary on files as a user would.

mod accounting;
mod advice;
mod causes;
mod check;
#[cfg(unix)]
mod ci_page;
mod cross_check;
mod damaged;
mod default_tolerances;
mod derived;
mod extremes;
mod formats;
mod formats_onnx;
mod formats_parts;
mod formats_text;
mod formats_torch;
mod formula;
mod generate;
mod hints;
mod inference;
mod limits;
mod lists;
mod metrics;
mod pad;
mod pairing;
mod regions;
mod reports;
#[cfg(unix)]
mod run;
mod shards;
mod snapshots;
mod spec_checks;
mod standards;
mod support;
#[cfg(target_os = "linux")]
mod sweep;
mod system;
mod tolerances;
mod unread_keys;
mod weak_passes;
