//! Decides which standard, with which parameters, applies to an output.

mod presets;

use std::collections::BTreeMap;

use super::{OutputReport, Tolerance};
use crate::compare::Standard;
use crate::compare::standards::{Definition, Param, Settings};
use crate::diagnostic::{Error, Result, did_you_mean};
use crate::dtype::Dtype;
use crate::spec::Spec;
use crate::spec::yaml::Node;
use crate::tensor::NameHints;
use crate::tolerance::{
    Entry, Table, bad_tolerance, check_flag, parameter_of, per_dtype_of, standard_named, unfit, value_of,
};
pub(crate) use presets::{PRESETS, Preset};

/// Every source of tolerances for one spec.
pub(crate) struct Policy<'a> {
    spec: Option<&'a Spec>,
    flags: &'a Tolerance,
    sources: Result<Sources>,
    fallback: &'static Preset,
}

struct Sources {
    standard: Option<&'static Definition>,
    preset: Option<&'static Preset>,
    table: Table,
}

pub(crate) struct Resolved {
    pub standard: Box<dyn Standard>,
    pub name: &'static str,
    pub params: BTreeMap<String, Param>,
    source: String,
}

impl Resolved {
    pub(super) fn describe(&self, report: &mut OutputReport) {
        report.standard = Some(self.name.to_owned());
        report.params.clone_from(&self.params);
        report.requirement = Some(format!("must {}", self.standard.requirement()));
        report.tolerance_source = Some(self.source.clone());
    }
}

impl<'a> Policy<'a> {
    pub(crate) fn new(spec: Option<&'a Spec>, flags: &'a Tolerance) -> Self {
        let preset_named = |name: &str| {
            Preset::named(name).ok_or_else(|| {
                bad_tolerance(
                    format!("`{name}` is not a preset"),
                    did_you_mean(name, PRESETS.iter().map(|preset| preset.name)),
                )
            })
        };
        let read = || {
            flags.params.iter().try_for_each(|(name, text)| check_flag(name, text))?;
            let read_table = |spec: &Spec| Table::read(spec.document(), &declared_names(spec));
            Ok(Sources {
                standard: flags.standard.as_deref().map(standard_named).transpose()?,
                preset: flags.preset.as_deref().map(preset_named).transpose()?,
                table: spec.map(read_table).transpose()?.unwrap_or_default(),
            })
        };
        Self { spec, flags, sources: read(), fallback: &PRESETS[0] }
    }

    /// Puts another preset in the place of `default`.
    pub(super) fn falling_back_on(self, preset: &str) -> Self {
        Self { fallback: Preset::named(preset).unwrap_or(self.fallback), ..self }
    }

    /// A fault that no output escapes.
    pub(super) fn fault(&self) -> Option<Error> {
        self.sources.as_ref().err().cloned()
    }

    pub(super) fn spec(&self) -> Option<&'a Spec> {
        self.spec
    }

    pub(super) fn spec_has_outputs(&self) -> bool {
        self.spec.is_some_and(|spec| !spec.outputs().is_empty())
    }

    pub(super) fn spec_has_one_output(&self) -> bool {
        self.spec.is_some_and(|spec| spec.outputs().len() == 1)
    }

    fn per_output(&self) -> &[(String, Result<Entry>)] {
        self.sources.as_ref().map_or(&[], |sources| &sources.table.per_output)
    }

    pub(super) fn has_per_output(&self) -> bool {
        !self.per_output().is_empty()
    }

    /// In a file of tolerances alone, only the tensors can show that a name in `per_output` is mistyped.
    pub(super) fn unmatched_names<'n>(&self, tensors: impl Iterator<Item = &'n str> + Clone) -> Vec<Error> {
        let keys = self.per_output().iter().map(|(key, _)| key).filter(|_| !self.spec_has_outputs());
        let unmatched = keys.filter(|&key| tensors.clone().all(|tensor| self.identify(tensor).as_ref() != Some(key)));
        let error = |key: &String| {
            bad_tolerance(
                format!("`per_output` names `{key}`, which is none of the outputs"),
                did_you_mean(key, tensors.clone()),
            )
        };
        unmatched.map(error).collect()
    }

    /// The spec's outputs, or in a file of tolerances alone, those that it names.
    pub(super) fn output_names(&self) -> Vec<&str> {
        match self.spec {
            Some(spec) if self.spec_has_outputs() => declared_names(spec),
            _ => self.per_output().iter().map(|(name, _)| name.as_str()).collect(),
        }
    }

    /// The name under which the spec knows a tensor, which may lie in a folder and carry hints in its name.
    pub(super) fn identify(&self, tensor: &str) -> Option<String> {
        let (spec, stem) = (self.spec?, tensor.rsplit('/').next()?);
        let is_known =
            |name: &&str| spec.output_named(name).is_some() || self.per_output().iter().any(|(key, _)| key == name);
        let without_hints = || [tensor, stem].map(|name| NameHints::of(name).base).into_iter().find(is_known);
        [tensor, stem].into_iter().find(is_known).or_else(without_hints).map(str::to_owned)
    }

    pub(crate) fn resolve(&self, name: &str, dtype: Dtype, flags_reach_integers: bool) -> Result<Resolved> {
        let sources = self.sources.as_ref().map_err(Error::clone)?;
        let flags_apply = flags_reach_integers || !dtype.is_integer();
        let named = sources.standard.filter(|_| flags_apply);
        let params = if flags_apply { &self.flags.params[..] } else { &[] };
        let sets_bound = params.iter().any(|(name, _)| name == "rtol" || name == "atol");

        let (entry, mut source) = match self.stated_entry(sources, name, dtype)? {
            Some(stated) => stated,
            None if named.is_some() => (None, String::new()),
            None => self.fallback_entry(dtype, sets_bound)?,
        };
        let stated = entry.map_or(standard_named("binary_equal")?, |entry| entry.standard);
        let takes_bound = stated.parameter("rtol").is_some() || stated.parameter("atol").is_some();
        let standard = named
            .map_or_else(|| if sets_bound && !takes_bound { standard_named("allclose") } else { Ok(stated) }, Ok)?;
        let entry = entry.filter(|entry| entry.standard.name == standard.name);

        if let Some(error) = unfit(standard, dtype) {
            return Err(entry.map_or(error.clone(), |entry| error.at(&entry.source, entry.node.span)));
        }
        let mut settings = Settings::default();
        entry.iter().flat_map(|entry| &entry.params).for_each(|(name, value)| settings.set(name, value.clone()));
        for (name, text) in params {
            let parameter = parameter_of(standard, name)?;
            settings.set(parameter.name, value_of(parameter, text)?);
        }

        let has_flags = self.flags.standard.is_some() || !self.flags.params.is_empty();
        match (has_flags, flags_apply) {
            (true, true) if entry.is_none() => source = "the flags".to_owned(),
            (true, true) => source.push_str(", adjusted by flags"),
            (true, false) => source.push_str("; flags reach an integer output only when it is compared alone or named"),
            (false, _) => {}
        }
        let built = (standard.build)(&mut settings, dtype);
        Ok(Resolved { standard: built, name: standard.name, params: settings.into_used(), source })
    }

    /// The entry that the spec or `--preset` gives, and where it stands. No entry means bit for bit.
    fn stated_entry<'s>(
        &self,
        sources: &'s Sources,
        name: &str,
        dtype: Dtype,
    ) -> Result<Option<(Option<&'s Entry>, String)>> {
        let name = self.spec.and_then(|spec| spec.output_named(name)).map_or(name, |output| &output.name);
        let cited = |entry: &'s Result<Entry>| {
            let entry = entry.as_ref().map_err(Error::clone)?;
            Ok((Some(entry), entry.source.cite(entry.node.span)))
        };
        let per_output = sources.table.per_output.iter().find(|(key, _)| key == name).map(|(_, entry)| cited(entry));
        let per_dtype = || sources.table.per_dtype.iter().find(|(key, _)| *key == dtype).map(|(_, entry)| cited(entry));
        per_output.or_else(|| sources.preset.map(|preset| preset_entry(preset, dtype))).or_else(per_dtype).transpose()
    }

    fn fallback_entry(&self, dtype: Dtype, flags_cover_it: bool) -> Result<(Option<&'static Entry>, String)> {
        let Some(spec) = self.spec.filter(|_| !dtype.is_integer() && !flags_cover_it) else {
            return preset_entry(self.fallback, dtype);
        };
        let document = spec.document();
        let keys = per_dtype_of(&document.root).and_then(Node::entries).unwrap_or_default();
        let has_narrow = keys.iter().any(|(key, _)| key.written().and_then(Dtype::from_name) == Some(Dtype::Bfloat16));
        let widened = if has_narrow && dtype == Dtype::Float32 { "save a bfloat16 result as bfloat16, " } else { "" };
        let fix = format!(
            "{widened}add `{dtype}: {{rtol: .., atol: ..}}` under numerical_tolerance.per_dtype, or pass --preset {}",
            self.fallback.name
        );
        let error = bad_tolerance(format!("{} has no tolerance for {dtype}", document.source.name), fix);
        Err(keys.first().map_or(error.clone(), |(key, _)| error.at(&document.source, key.span)))
    }
}

fn declared_names(spec: &Spec) -> Vec<&str> {
    spec.outputs().iter().map(|output| output.name.as_str()).collect()
}

fn preset_entry(preset: &'static Preset, dtype: Dtype) -> Result<(Option<&'static Entry>, String)> {
    let entry = preset.table().per_dtype.iter().find(|(key, _)| *key == dtype).map(|(_, entry)| entry.as_ref());
    Ok((entry.transpose().map_err(Error::clone)?, format!("the {} preset", preset.name)))
}
