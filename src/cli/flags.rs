//! Groups of flags that several commands share. Their values are read after clap's turn, so that a bad one is
//! reported like any other error, in the format that was asked for.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use clap_lex::OsStrExt;

use crate::commands::compare::DEFAULT_TOP;
use crate::commands::suite::JudgeOptions;
use crate::compare::standards::REGISTRY;
use crate::diagnostic::{Error, Result};
use crate::discover::{Entry, header_of};
use crate::dtype::Dtype;
use crate::formula::Limits;
use crate::pairing::{FormulaOptions, InputTensors};
use crate::spec::Inputs;
use crate::tensor::parse_shape;
use crate::tolerance::{PRESETS, Tolerance};
use crate::words::DisplayEscaped;

#[derive(clap::Args)]
#[command(next_help_heading = "Inputs of the operator")]
pub(super) struct InputArgs {
    /// An input's tensor file, or just its shape; `none` leaves an optional one out
    #[arg(long = "input", value_name = "NAME=SHAPE|FILE")]
    inputs: Vec<OsString>,
    /// An input's dtype
    #[arg(long = "input-dtype", value_name = "NAME=DTYPE")]
    input_dtypes: Vec<String>,
    /// An attribute's value, in YAML
    #[arg(long = "attr", value_name = "NAME=VALUE")]
    attrs: Vec<String>,
}

impl InputArgs {
    /// What `--input` may name as a file.
    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.inputs.iter().filter_map(|flag| Some(trimmed(flag.split_once("=")?.1)))
    }

    /// What the flags say, and the files that they name.
    pub(super) fn read(&self) -> Result<(Inputs, InputTensors)> {
        let (mut inputs, mut tensors) = (Inputs::default(), InputTensors::default());
        for flag in &self.inputs {
            let text = flag.display_escaped();
            let (name, value) = assignment("--input", &text, "a=2,3")?;
            inputs = match (parse_shape(value), flag.split_once("=")) {
                (Some(shape), _) => inputs.shape(name, shape),
                (None, Some((_, path))) if !matches!(value, "none" | "None") => {
                    tensors.named.push((name.to_owned(), input_file(trimmed(path))?));
                    inputs
                }
                (None, _) => inputs.absent(name),
            };
        }
        for flag in &self.input_dtypes {
            let (name, dtype) = assignment("--input-dtype", flag, "a=float16")?;
            inputs = inputs.dtype(name, dtype.parse()?);
        }
        for flag in &self.attrs {
            let (name, value) = assignment("--attr", flag, "axis=-1")?;
            inputs = inputs.attr(name, value);
        }
        for (name, entry) in tensors.named.iter().filter(|(name, _)| inputs.shapes_of(name).next().is_none()) {
            if header_of(entry)?.0.is_none() {
                return Err(Error::usage(format!(
                    "{} is a raw file, which has no shape",
                    entry.path.display_escaped()
                ))
                .with_fix(format!("pass --input {name}=SHAPE too")));
            }
        }
        Ok((inputs, tensors))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Formula")]
pub(super) struct FormulaArgs {
    /// numpy code that computes the outputs from the inputs, in place of the spec's formula
    #[arg(long, value_name = "CODE", allow_hyphen_values = true)]
    formula: Option<String>,
    /// A folder or a container of input tensors, paired by name
    #[arg(long = "inputs", value_name = "PATH")]
    input_folder: Option<PathBuf>,
    #[command(flatten)]
    memory: MemoryArgs,
}

impl FormulaArgs {
    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.input_folder.as_deref().into_iter()
    }

    pub(super) fn read(&self, tensors: InputTensors) -> Result<FormulaOptions> {
        Ok(FormulaOptions {
            function: None,
            text: self.formula.clone(),
            tensors,
            folder: self.input_folder.clone(),
            limits: self.memory.read()?,
        })
    }
}

pub(super) const DEFAULT_MEMORY: &str = "4G";

#[derive(clap::Args)]
pub(super) struct MemoryArgs {
    /// The most memory that one run of a formula may use, such as 512M
    #[arg(long, value_name = "SIZE", default_value = DEFAULT_MEMORY)]
    memory: String,
}

impl MemoryArgs {
    pub(super) fn text(&self) -> &str {
        &self.memory
    }

    pub(super) fn read(&self) -> Result<Limits> {
        let text = self.memory.trim().to_ascii_uppercase();
        let text = text.trim_end_matches('B').trim_end_matches('I');
        let power = ['K', 'M', 'G', 'T'].iter().position(|&unit| text.ends_with(unit)).map_or(0, |unit| unit + 1);
        let number = text[..text.len() - power.min(1)]
            .trim()
            .parse::<f64>()
            .ok()
            .filter(|number| number.is_finite() && *number > 0.0);
        let number = number.ok_or_else(|| {
            Error::usage(format!("`{}` is not a size", self.memory)).with_fix("write it like 512M or 16G")
        })?;
        Ok(Limits { memory: (number * 1024f64.powi(power as i32)) as u64, ..Limits::default() })
    }
}

fn trimmed(path: &OsStr) -> &Path {
    path.to_str().map_or(path.as_ref(), |text| text.trim().as_ref())
}

fn input_file(file: &Path) -> Result<Entry> {
    let path = file.display_escaped();
    if !file.exists() && !path.contains(['.', '/']) {
        return Err(Error::usage(format!("`{path}` is neither a shape nor a file"))
            .with_fix("write a shape like 2,3 or 2x3 or []"));
    }
    Entry::only(file)
}

fn assignment<'a>(flag: &str, text: &'a str, example: &str) -> Result<(&'a str, &'a str)> {
    let parts = text.split_once('=').map(|(name, value)| (name.trim(), value.trim()));
    parts.ok_or_else(|| {
        Error::usage(format!("`{flag} {text}` lacks a name and an `=`"))
            .with_fix(format!("write it like {flag} {example}"))
    })
}

/// Takes any text, and offers these names to a shell's completion.
#[derive(Clone)]
pub(super) struct Completions(pub Vec<&'static str>);

impl TypedValueParser for Completions {
    type Value = String;

    fn parse_ref(
        &self,
        command: &clap::Command,
        flag: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<String, clap::Error> {
        StringValueParser::new().parse_ref(command, flag, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.0.iter().copied().map(PossibleValue::new)))
    }
}

impl Completions {
    pub(super) fn dtypes() -> Self {
        Self(Dtype::all().map(Dtype::name).collect())
    }
}

pub(super) fn shape(text: &str) -> Result<Vec<u64>> {
    parse_shape(text)
        .ok_or_else(|| Error::usage(format!("`{text}` is not a shape")).with_fix("write it like 2,3 or 2x3 or []"))
}

#[derive(clap::Args)]
#[command(next_help_heading = "Tolerance")]
pub(super) struct ToleranceArgs {
    /// The standard to judge by, for all outputs or for one; `specchk explain` lists them
    #[arg(long, value_name = "[OUTPUT=]NAME", hide_possible_values = true)]
    #[arg(value_parser = Completions(REGISTRY.iter().map(|standard| standard.name).collect()))]
    standard: Vec<String>,
    /// A built-in set of tolerances: default, cann, torch, numpy-testing or onnx
    #[arg(long, value_name = "NAME", hide_possible_values = true)]
    #[arg(value_parser = Completions(PRESETS.iter().map(|preset| preset.name).collect()))]
    preset: Option<String>,
    /// The relative tolerance
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    rtol: Option<String>,
    /// The absolute tolerance
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    atol: Option<String>,
    /// The share of the elements that may mismatch, from 0 to 1
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    ptol: Option<String>,
    /// Any other parameter of the standard
    #[arg(long = "param", value_name = "KEY=VALUE")]
    params: Vec<String>,
    /// How many of the worst elements to list
    #[arg(long, value_name = "N", default_value_t = DEFAULT_TOP as u32, value_parser = clap::value_parser!(u32).range(..=100_000))]
    pub top: u32,
}

impl ToleranceArgs {
    pub(super) fn settings(&self, memory: &MemoryArgs, strict: bool) -> Result<JudgeOptions> {
        Ok(JudgeOptions { tolerance: self.read()?, top: self.top as usize, limits: memory.read()?, strict })
    }

    /// The flags as they were given, to give them again.
    pub(super) fn words(&self) -> Vec<String> {
        let singles =
            [("--preset", &self.preset), ("--rtol", &self.rtol), ("--atol", &self.atol), ("--ptol", &self.ptol)];
        let singles = singles.into_iter().filter_map(|(flag, value)| Some((flag, value.as_ref()?)));
        let standards = self.standard.iter().map(|name| ("--standard", name));
        let all = standards.chain(singles).chain(self.params.iter().map(|param| ("--param", param)));
        all.flat_map(|(flag, value)| [flag.to_owned(), value.clone()]).collect()
    }

    pub(super) fn read(&self) -> Result<Tolerance> {
        let mut tolerance = self.standard.iter().fold(Tolerance::default(), Tolerance::standard);
        tolerance = self.preset.iter().fold(tolerance, Tolerance::preset);
        for flag in &self.params {
            let (name, value) = assignment("--param", flag, "max_ulp=2")?;
            tolerance = tolerance.param(name, value);
        }
        let bounds = [("rtol", &self.rtol), ("atol", &self.atol), ("ptol", &self.ptol)];
        Ok(bounds
            .into_iter()
            .filter_map(|(name, value)| Some((name, value.as_ref()?)))
            .fold(tolerance, |all, (name, value)| all.param(name, value)))
    }
}
