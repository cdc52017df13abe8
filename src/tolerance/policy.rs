//! Decides which standard, with which parameters, applies to an output.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use super::table::{
    Entry, Table, bad_tolerance, check_flag, parameter_of, per_dtype_of, standard_named, unfit, value_of,
};
use super::{PRESETS, Preset, Tolerance};
use crate::compare::Standard;
use crate::compare::standards::{Definition, Param, Settings};
use crate::diagnostic::{Diagnostic, Error, Flag, Result, WarningCode, did_you_mean};
use crate::dtype::Dtype;
use crate::spec::Spec;
use crate::yaml::Node;

/// Every source of tolerances for one spec.
pub(crate) struct TolerancePolicy<'a> {
    spec: Option<&'a Spec>,
    flags: &'a Tolerance,
    sources: Result<Sources>,
    fallback: &'static Preset,
    /// The parameters and the shared standard among the flags that have reached an output, and whether any output was judged.
    reached: Mutex<(BTreeSet<String>, bool)>,
}

struct Sources {
    standard: Option<&'static Definition>,
    output_standards: Vec<(String, &'static Definition)>,
    preset: Option<&'static Preset>,
    table: Table,
}

pub(crate) struct AppliedTolerance {
    pub standard: Box<dyn Standard>,
    pub name: &'static str,
    pub params: BTreeMap<String, Param>,
    /// Where the standard and its parameters came from, in words.
    pub source: String,
    /// An entry of the spec decided it, and no flag did.
    pub is_from_spec: bool,
    /// It is an entry of the `default` preset.
    is_from_default_preset: bool,
    /// The parameters that flags give.
    flagged_params: Vec<String>,
    /// A flag chose the standard for this output by name.
    is_named_for_output: bool,
}

impl AppliedTolerance {
    /// Whether the `default` preset applies, and no flag gives this parameter or `atol`.
    pub(crate) fn is_default(&self, parameter: &str) -> bool {
        self.is_from_default_preset && self.flagged_params.iter().all(|flag| flag != parameter && flag != "atol")
    }

    pub(crate) fn has_flagged_bound(&self) -> bool {
        self.flagged_params.iter().any(|flag| flag == "rtol" || flag == "atol")
    }

    /// With these parameters and this built-in standard in place of its own. `why` is added to its source.
    pub(crate) fn changed(&self, name: &str, numbers: &[(&'static str, f64)], dtype: Dtype, why: &str) -> Self {
        let (standard, mut settings) = (Definition::named(name).expect("the name is built in"), Settings::default());
        for parameter in standard.parameters {
            self.params.get(parameter.name).into_iter().for_each(|value| settings.set(parameter.name, value.clone()));
        }
        numbers.iter().for_each(|&(name, value)| settings.set(name, Param::Number(value)));
        Self {
            standard: (standard.build)(&mut settings, dtype),
            name: standard.name,
            params: settings.into_used(),
            source: format!("{}, {why}", self.source),
            is_from_default_preset: false,
            flagged_params: self.flagged_params.clone(),
            ..*self
        }
    }

    /// Whether adding `--standard` with this name to the same command would take effect, and leave no flag over.
    pub(crate) fn gives_way_to(&self, name: &str) -> bool {
        let takes_all =
            |standard: &Definition| self.flagged_params.iter().all(|flag| standard.parameter(flag).is_some());
        !self.is_named_for_output && Definition::named(name).is_some_and(takes_all)
    }
}

/// What else decides the tolerance of one output.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    pub flags_apply_to_integers: bool,
    /// The output has a formula, whose bound applies if nothing names a tolerance.
    pub derived_is_default: bool,
}

/// Whether only `derived` takes this parameter.
fn is_about_rounding(name: &str) -> bool {
    let mut takers = crate::compare::standards::REGISTRY.iter().filter(|standard| standard.parameter(name).is_some());
    takers.all(|standard| standard.name == "derived")
}

impl<'a> TolerancePolicy<'a> {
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
                output_standards: flags
                    .output_standards
                    .iter()
                    .map(|(output, name)| Ok((output.clone(), standard_named(name)?)))
                    .collect::<Result<_>>()?,
                preset: flags.preset.as_deref().map(preset_named).transpose()?,
                table: spec.map(read_table).transpose()?.unwrap_or_default(),
            })
        };
        Self { spec, flags, sources: read(), fallback: &PRESETS[0], reached: Mutex::default() }
    }

    /// Puts another preset in the place of `default`.
    pub(crate) fn with_fallback(self, preset: &str) -> Self {
        Self { fallback: Preset::named(preset).unwrap_or(self.fallback), ..self }
    }

    /// An error that applies to every output.
    pub(crate) fn error(&self) -> Option<Error> {
        self.sources.as_ref().err().cloned()
    }

    /// The names that have an entry under `per_output`.
    pub(crate) fn per_output_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.sources.iter().flat_map(|sources| &sources.table.per_output).map(|(name, _)| name.as_str())
    }

    pub(crate) fn has_per_output(&self, name: &str) -> bool {
        self.sources.as_ref().is_ok_and(|sources| sources.table.per_output.contains_key(name))
    }

    /// `names` are the tensor's own name, and its name in the spec. There, a list's members go by the name of the list.
    pub(crate) fn resolve(
        &self,
        names: [&str; 2],
        dtype: Dtype,
        Reach { flags_apply_to_integers, derived_is_default }: Reach,
    ) -> Result<AppliedTolerance> {
        let sources = self.sources.as_ref().map_err(Error::clone)?;
        let own = sources.output_standards.iter().rfind(|(output, _)| names.contains(&output.as_str()));
        let own = own.map(|&(_, standard)| standard);
        // `derived` is exact for an integer unless the formula leaves it a choice, so it can reach every output.
        let is_derived = sources
            .standard
            .map_or(derived_is_default && self.flags.params.iter().all(|(name, _)| is_about_rounding(name)), |named| {
                named.name == "derived"
            });
        let flags_apply = flags_apply_to_integers || !dtype.is_integer() || own.is_some() || is_derived;
        let named = own.or(sources.standard).filter(|_| flags_apply);
        // Where outputs have standards of their own, a parameter goes to those that take it.
        let is_for_another = |name: &str| {
            own.is_some()
                && sources.standard.map_or(matches!(name, "rtol" | "atol"), |shared| shared.parameter(name).is_some())
                || sources.output_standards.iter().any(|(_, standard)| standard.parameter(name).is_some())
        };
        let params: Vec<_> = self.flags.params.iter().filter(|_| flags_apply).collect();
        let sets_bound = params.iter().any(|(name, _)| name == "rtol" || name == "atol");

        let stated = self.stated_entry(sources, names[1], dtype)?;
        let is_from_spec = stated.is_some() && sources.preset.is_none() && named.is_none() && params.is_empty();
        let by_default =
            (stated.is_none() && derived_is_default && !sets_bound).then(|| standard_named("derived")).transpose()?;
        let named = named.or(by_default);
        let (entry, mut source) = match stated {
            Some(stated) => stated,
            None if named.is_some() => (None, "the default with a reference".to_owned()),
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
        for (name, value) in entry.iter().flat_map(|entry| &entry.params) {
            settings.set(name, value.clone());
        }
        let mut reached = self.reached.lock().unwrap_or_else(PoisonError::into_inner);
        reached.0.extend((flags_apply && own.is_none()).then(String::new));
        reached.1 = true;
        let is_for_another =
            |name: &str| is_for_another(name) || dtype.is_integer() && is_about_rounding(name) && entry.is_some();
        for (name, text) in
            params.into_iter().filter(|(name, _)| standard.parameter(name).is_some() || !is_for_another(name))
        {
            reached.0.insert(name.clone());
            let parameter = parameter_of(standard, name)?;
            settings.set(parameter.name, value_of(parameter, text)?);
        }

        let has_flags = self.flags.standard.is_some() || own.is_some() || !self.flags.params.is_empty();
        match (has_flags, flags_apply) {
            (true, true) if entry.is_none() => source = "the flags".to_owned(),
            (true, true) => source.push_str(", adjusted by flags"),
            (true, false) => {
                source.push_str("; a flag reaches an integer output only if it names it, or if it is alone")
            }
            (false, _) => {}
        }
        let built = (standard.build)(&mut settings, dtype);
        Ok(AppliedTolerance {
            standard: built,
            name: standard.name,
            params: settings.into_used(),
            source,
            is_from_spec,
            is_from_default_preset: entry.is_some_and(|entry| PRESETS[0].has(entry)),
            flagged_params: self.flags.params.iter().map(|(name, _)| name.clone()).collect(),
            is_named_for_output: own.is_some(),
        })
    }

    /// Warns of each flag that reached no output, since a stricter check than ran may have been meant.
    pub(crate) fn unused_flags(&self) -> Vec<Diagnostic> {
        Self::unused_in_all([self], self.flags)
    }

    /// The same over the policies of several specs.
    pub(crate) fn unused_in_all<'p>(
        policies: impl IntoIterator<Item = &'p TolerancePolicy<'p>>,
        flags: &Tolerance,
    ) -> Vec<Diagnostic> {
        let (mut reached, mut has_judged) = (BTreeSet::new(), false);
        for policy in policies {
            let own = policy.reached.lock().unwrap_or_else(PoisonError::into_inner);
            reached.extend(own.0.iter().cloned());
            has_judged |= own.1;
        }
        // The shared standard goes by the empty name.
        let standard = flags.standard.iter().map(|name| ("", format!("the standard `{name}`")));
        let given = standard.chain(flags.params.iter().map(|(name, _)| (name.as_str(), format!("`{name}`"))));
        let warning = |(_, words)| {
            Diagnostic::warning(WarningCode::UnusedFlag, format!("{words} was given, and reached no output"))
            .with_fix(format!("an integer output, or one with a standard of its own, takes only what its standard does; name it, as in `{}`", Flag::STANDARD.keyed("q", "quant")))
        };
        given.filter(|(name, _)| has_judged && !reached.contains(*name)).map(warning).collect()
    }

    /// The entry that the spec or `--preset` gives, and where it stands. No entry means bit for bit.
    fn stated_entry<'s>(
        &self,
        sources: &'s Sources,
        name: &str,
        dtype: Dtype,
    ) -> Result<Option<(Option<&'s Entry>, String)>> {
        let cited = |entry: &'s Result<Entry>| {
            let entry = entry.as_ref().map_err(Error::clone)?;
            Ok((Some(entry), entry.source.cite(entry.node.span)))
        };
        let per_output = sources.table.per_output.get(name).map(cited);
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
            "{widened}add `{dtype}: {{rtol: .., atol: ..}}` under numerical_tolerance.per_dtype, or pass {}",
            Flag::PRESET.with(self.fallback.name)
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
