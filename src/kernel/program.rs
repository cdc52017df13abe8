//! The protocol of files and environment variables by which any program can be a kernel.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::process::{Exit, run_to_end};
use super::{Kernel, Launch, Session, read_error_file};
use crate::context::Context;
use crate::diagnostic::{Error, Finding, Result};
use crate::discover::Listing;
use crate::files;
use crate::formats::{write_npy, write_raw};
use crate::formula::Argument;
use crate::operator::{Answer, Call, OutputSignature};
use crate::rule::Literal;
use crate::words::DisplayEscaped;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Protocol {
    /// inputs/NAME.npy, inputs/NAME.bin and outputs/NAME, under $SPECCHK_DIR
    Specchk,
    /// input/input_NAME.bin and output/output_NAME.bin, in the program's working folder
    AscendSample,
}

pub(crate) struct Program {
    /// The program and its arguments. No shell reads them.
    pub command: Vec<OsString>,
    pub protocol: Protocol,
    pub timeout: Duration,
}

/// The variables that describe a case. Those of an outer run must not reach the program.
const VARIABLES: [&str; 4] = ["SPECCHK_SHAPE_", "SPECCHK_DTYPE_", "SPECCHK_COUNT_", "SPECCHK_ATTR_"];

/// Each call is a process of its own, so a session has nothing to keep.
impl Kernel for Program {
    fn start(&self, _: &Context) -> Result<Box<dyn Session + '_>> {
        Ok(Box::new(self))
    }

    fn name(&self) -> String {
        format!("{:?}", self.command)
    }
}

impl Session for &Program {
    fn call(&mut self, context: &Context, call: &Call, wanted: &OutputSignature) -> Result<Launch> {
        let unwritable = |cause| {
            files::write_error(&std::env::temp_dir(), cause).with_fix("set TMPDIR to a writable folder with free space")
        };
        let scratch = tempfile::Builder::new().prefix("specchk-").tempdir().map_err(unwritable)?;
        let outputs = scratch.path().join(if self.protocol == Protocol::Specchk { "outputs" } else { "output" });
        fs::create_dir(&outputs).and_then(|()| self.write_inputs(scratch.path(), call, wanted)).map_err(unwritable)?;

        let (exit, stderr) = self
            .command_for(scratch.path(), call, wanted)
            .and_then(|command| run_to_end(context, command, self.timeout))
            .map_err(|cause| self.start_error(&cause))?;
        context.check_cancelled()?;
        let answer = match (exit, read_error_file(&outputs)) {
            (Exit::Stopped, _) => Answer::Failed(Finding::TimedOut(self.timeout)),
            (Exit::Signal(signal), _) => Answer::Failed(Finding::Killed(signal)),
            (Exit::Code(_), Some(error)) => Answer::Rejected(error),
            (Exit::Code(0), None) => Answer::Outputs(self.list_outputs(&outputs)),
            (Exit::Code(code), None) => Answer::Failed(Finding::Exited(code)),
        };
        let stderr = if matches!(answer, Answer::Failed(_)) { stderr.tail(|_| false) } else { None };
        Ok(Launch { stderr, scratch: Some(scratch), ..answer.into() })
    }
}

impl Program {
    fn write_inputs(&self, folder: &Path, call: &Call, wanted: &OutputSignature) -> io::Result<()> {
        let write = |path: String, content: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
            let mut file = BufWriter::new(File::create(folder.join(path))?);
            content(&mut file).and_then(|()| file.flush())
        };
        let is_own = self.protocol == Protocol::Specchk;
        fs::create_dir(folder.join(if is_own { "inputs" } else { "input" }))?;
        for (name, tensor) in call.tensors() {
            let raw = if is_own { format!("inputs/{name}.bin") } else { format!("input/input_{name}.bin") };
            write(raw, &|out| write_raw(tensor, out))?;
            if is_own {
                write(format!("inputs/{name}.npy"), &|out| write_npy(tensor, out))?;
            }
        }
        write("case.json".to_owned(), &|out| Ok(serde_json::to_writer(out, &case_json(call, wanted))?))
    }

    fn command_for(&self, folder: &Path, call: &Call, wanted: &OutputSignature) -> io::Result<Command> {
        let program = Path::new(self.command.first().ok_or(io::ErrorKind::InvalidInput)?);
        let moves = self.protocol == Protocol::AscendSample;
        // A relative path is the user's, so it must not be looked up in the case's folder.
        let is_path = program.components().count() > 1;
        let mut command = Command::new(if moves && is_path { std::path::absolute(program)? } else { program.into() });
        if moves {
            command.current_dir(folder);
        }
        for (name, _) in std::env::vars_os() {
            if VARIABLES.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes())) {
                command.env_remove(name);
            }
        }
        command.args(&self.command[1..]).env("SPECCHK_DIR", folder).envs(environment(call, wanted));
        Ok(command)
    }

    fn list_outputs(&self, folder: &Path) -> Listing {
        let mut listing = if folder.exists() { Listing::of_folder(folder) } else { Listing::default() };
        for entry in listing.entries.iter_mut().filter(|_| self.protocol == Protocol::AscendSample) {
            if let Some(name) = entry.name.as_str().strip_prefix("output_") {
                *entry = entry.renamed(name);
            }
        }
        listing
    }

    fn start_error(&self, cause: &io::Error) -> Error {
        let program = self.command.first().cloned().unwrap_or_default();
        let (name, exists) = (program.display_escaped(), Path::new(&program).is_file());
        Error::usage(format!("the program `{name}` cannot be started: {cause}")).with_fix(match cause.kind() {
            io::ErrorKind::NotFound if exists && !name.contains('/') => format!("write it as ./{name}"),
            io::ErrorKind::NotFound if exists => "check the interpreter that its first line names".to_owned(),
            io::ErrorKind::NotFound if name.contains(' ') => {
                "leave out the quotes around it and its arguments".to_owned()
            }
            io::ErrorKind::NotFound => "check its path, or build it first".to_owned(),
            _ => "make it executable, or put its interpreter before it".to_owned(),
        })
    }
}

/// The length of each list, among the outputs and the inputs.
fn list_lengths<'a>(call: &'a Call, wanted: &'a OutputSignature) -> impl Iterator<Item = (&'a str, usize)> {
    let lists = call.inputs.iter().filter(|(_, argument)| matches!(argument, Argument::List(_)));
    let outputs = wanted.counts.iter().map(|(name, count)| (name.as_str(), *count));
    outputs.chain(lists.map(|(name, argument)| (name.as_str(), argument.tensors().len())))
}

fn case_json(call: &Call, wanted: &OutputSignature) -> Value {
    let outputs = wanted
        .tensors
        .iter()
        .map(|output| (output.name.clone(), json!({"shape": output.shape, "dtype": output.dtype})));
    let counts = list_lengths(call, wanted).map(|(name, count)| (name.to_owned(), Value::from(count)));
    let summary = call.summary();
    json!({
        "op": call.operator,
        "case": call.name,
        "inputs": summary.inputs,
        "outputs": outputs.collect::<Map<_, _>>(),
        "counts": counts.collect::<Map<_, _>>(),
        "attrs": summary.attrs,
    })
}

fn environment(call: &Call, wanted: &OutputSignature) -> Vec<(String, String)> {
    let [shape_of, dtype_of, count_of, attribute] = VARIABLES.map(|prefix| move |name: &str| format!("{prefix}{name}"));
    let mut variables =
        vec![("SPECCHK_OP".to_owned(), call.operator.clone()), ("SPECCHK_CASE".to_owned(), call.name.clone())];
    let outputs = wanted.tensors.iter().map(|output| (output.name.clone(), output.shape.as_ref(), output.dtype));
    let inputs = call.tensors().map(|(name, tensor)| (name, Some(&tensor.shape), Some(tensor.dtype)));
    // Where an input and an output have one name, the input comes later and wins.
    for (name, shape, dtype) in outputs.chain(inputs) {
        let sizes = shape.map(|shape| shape.iter().map(u64::to_string).collect::<Vec<_>>().join(","));
        variables.extend(sizes.map(|sizes| (shape_of(&name), sizes)));
        variables.extend(dtype.map(|dtype| (dtype_of(&name), dtype.to_string())));
    }
    variables.extend(list_lengths(call, wanted).map(|(name, count)| (count_of(name), count.to_string())));
    for own in call.case.attributes.iter().filter(|own| !own.value.is_none()) {
        let text = match &own.value {
            Literal::List(items) => items.iter().map(Literal::to_text).collect::<Vec<_>>().join(","),
            single => single.to_text(),
        };
        variables.push((attribute(&own.name), text));
    }
    variables
}
