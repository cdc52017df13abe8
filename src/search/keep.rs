//! Saves the smallest failing case with what the kernel gave for it, and reports it.

use std::path::Path;

use super::Search;
use super::bugs::{Bug, failure_of};
use crate::cases::Maker;
use crate::cases::saved::{OwnedFolder, save_case};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Result, Severity};
use crate::files;
use crate::formats::write_npy;
use crate::operator::{Answer, Case};
use crate::results::{ShrunkCase, Trigger};
use crate::words::{DisplayEscaped, shell_word};

impl Search<'_> {
    pub(super) fn report(&self, maker: &Maker, bug: Bug, diagnostics: &mut Vec<Diagnostic>) -> ShrunkCase {
        let (call, name) = (&bug.prepared.call, bug.prepared.call.full_name());
        let kept = self.keep.as_deref().filter(|root| {
            // The verdict is settled, so a folder that cannot be written must not change it.
            let not_kept = |error: Error| diagnostics.push(Diagnostic { severity: Severity::Warning, ..error.into() });
            keep(maker.context, root, &bug).map_err(not_kept).is_ok()
        });
        ShrunkCase {
            op: call.operator.clone(),
            title: call.case.to_string(),
            call: call.summary(),
            reason: failure_of(&bug.outputs),
            triggers: bug
                .evidence
                .iter()
                .map(|own| own.trigger)
                .chain(bug.evidence.is_empty().then_some(Trigger::Any))
                .collect(),
            evidence: bug.evidence,
            proof: bug.proof,
            dependence: bug.dependence,
            script: bug.script,
            pattern: bug.pattern,
            passing_neighbour: bug.passing_neighbour.as_ref().map(Case::to_string),
            launches: bug.launches,
            folder: kept.map(|root| root.join(&name).display_escaped()),
            repeat_command: kept.zip(self.repeat_with.as_ref()).map(|(root, rest)| {
                let words = [root.display_escaped(), maker.operator.path().display_escaped(), name.clone()];
                let [root, spec, name] = words.map(|word| shell_word(&word));
                match maker.signature.example {
                    Some(_) => format!("specchk run {spec} --cases {root} --filter {name} {rest}"),
                    None => format!("specchk run --cases {root} --specs {spec} --filter {name} {rest}"),
                }
            }),
            outputs: bug.outputs,
            case: name,
        }
    }
}

/// The kernel's outputs go to `.outputs/OP/shrunk`, where no search for cases looks.
fn keep(context: &Context, root: &Path, Bug { prepared, launch, .. }: &Bug) -> Result<()> {
    let name = prepared.call.full_name();
    save_case(context, prepared, &root.join(&name))?;
    let folder = root.join(".outputs").join(name);
    let mut outputs = OwnedFolder::new(&folder);
    if let Some(Answer::Outputs(listing)) = launch.as_ref().map(|launch| &launch.answer) {
        for entry in &listing.entries {
            let stem = if entry.member().is_some() { files::stem(&entry.path) } else { entry.name.stem().to_owned() };
            if let Some(tensor) = entry.tensor_in_memory() {
                let tensor = tensor.to_seekable(context)?;
                outputs.stage(stem + ".npy", |out| write_npy(&tensor, out))?;
            } else {
                let (mut source, name) =
                    (files::open(&entry.path)?.0, format!("{stem}.{}", files::extension(&entry.path)));
                outputs.stage(name, |out| std::io::copy(&mut source, out).map(drop))?;
            }
        }
    }
    outputs.commit()
}
