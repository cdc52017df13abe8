//! Goldens from a program that follows a kernel's protocol, for a spec whose formula is only words.

use super::Runner;
use crate::diagnostic::{Error, Finding, Flag, Reason, Result};
use crate::discover::{DeclaredType, Entry, Listing, TypeHints, infer_alone};
use crate::operator::{Answer, Call, Conditions, Expected, GoldenSource};
use crate::spec::Conformance;
use crate::tensor::Tensor;
use crate::words::{DisplayEscaped, bracketed, member_name};

impl Runner<'_> {
    /// Gives a new case its goldens. They are read into memory, since the program's folder does not last.
    pub(crate) fn make_goldens(&mut self, call: &Call, expected: &mut Expected) -> Result<()> {
        let is_new = expected.source == GoldenSource::Program && expected.golden.entries.iter().all(Entry::is_computed);
        let binding = if is_new && expected.error.is_none() { expected.bind()? } else { None };
        let Some((spec, binding)) = expected.names.spec.zip(binding) else { return Ok(()) };
        let mut plain = call.clone();
        plain.case.conditions = Conditions::default();
        let (context, launch) = (self.context, self.call(&plain, &expected.outputs)?);
        let failure = |fact: String| {
            let (name, title) = (expected.label.display_escaped(), expected.title.as_deref().unwrap_or_default());
            Error::new(Reason::NotGenerated, format!("{} failed on {name} ({title}): {fact}", Flag::GOLDEN))
                .with_fix("correct that program, or give `test_values` that keep such a case out of the sweep")
        };
        let listing = match &launch.answer {
            Answer::Outputs(listing) => listing,
            Answer::Rejected(given) => {
                return Err(failure(Finding::RejectedLegalCase { given: given.clone() }.words()));
            }
            Answer::Refused(exception) => return Err(failure(Finding::Raised(exception.clone()).words())),
            Answer::Failed(finding) => {
                let (fact, last_line) = (finding.words(), launch.stderr.as_ref().and_then(|text| text.lines().last()));
                return Err(failure(last_line.map_or(fact.clone(), |line| format!("{fact}; it said: {line}"))));
            }
        };
        listing.errors.first().cloned().map_or(Ok(()), Err)?;
        let (mut goldens, mut written) = (Vec::new(), Vec::new());
        for entry in &listing.entries {
            let mut spellings = entry.names().flat_map(|name| name.spellings());
            let identified = spellings.find_map(|name| Some((name, spec.output_id(name)?)));
            let (_, id) = identified
                .ok_or_else(|| failure(format!("`{}` is none of the spec's outputs", entry.name.as_str())))?;
            let own = &spec.outputs()[id.index].name;
            let name = id.member.map_or(own.clone(), |member| member_name(own, member));
            let told = expected.outputs.tensors.iter().find(|output| output.name == name);
            let declared = || {
                let dtypes = told.and_then(|output| output.dtype).into_iter().collect();
                Ok(DeclaredType { dtypes, shape: told.and_then(|output| output.shape.clone()) })
            };
            let typed =
                entry.open().and_then(|stored| infer_alone(entry, stored, &TypeHints::default(), declared, None));
            let tensor =
                typed.map_err(|error| failure(error.diagnostic().message.clone()))?.tensor.to_seekable(context)?;
            if let Conformance::Differs(difference) = binding.check_shape(id, &tensor.shape) {
                return Err(failure(format!("`{name}` is {}, but {}", bracketed(&tensor.shape), difference.message)));
            }
            if written.contains(&id) {
                return Err(failure(format!("it wrote `{name}` twice")));
            }
            let (label, bytes) = (format!("the golden `{name}`"), tensor.bytes_at(0, tensor.len() as usize)?);
            goldens
                .push(Entry::in_memory(&name, Tensor::from_bytes(&label, tensor.dtype, tensor.shape.clone(), bytes)));
            written.push(id);
        }
        let mut owed = spec.outputs().iter().enumerate().filter(|(_, output)| !output.optional);
        if let Some((_, output)) = owed.find(|(index, _)| written.iter().all(|id| id.index != *index)) {
            return Err(failure(format!("it wrote no `{}`", output.name)));
        }
        expected.golden = Listing::of_entries(goldens);
        Ok(())
    }
}
