//! A call as a Python kernel gets it, and its reply. `python/specchk/_launch.py` is the other end, both in a worker
//! and in this process. Each message is JSON, with the tensors as blocks of bytes beside it.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Launch;
use crate::diagnostic::{Error, Finding, Reason, Result};
use crate::discover::{Entry, Listing};
use crate::dtype::Dtype;
use crate::formula::Argument;
use crate::operator::{Answer, Call, Layout, OutputSignature, Placement};
use crate::rule::Literal;
use crate::tensor::{Ragged, Tensor, element_count, validate_shape};

pub(crate) struct Message {
    pub header: String,
    pub blocks: Vec<Vec<u8>>,
}

/// The blocks are the template, each input and each upstream gradient. With `guards`, memory is poisoned and checked.
pub(crate) fn request(call: &Call, wanted: &OutputSignature, guards: bool) -> Result<Message> {
    let (case, mut blocks) = (&call.case, vec![call.template.as_deref().unwrap_or_default().to_vec()]);
    let mut describe = |tensor: &Tensor, placed: Placement| {
        blocks.push(tensor.bytes_at(0, tensor.len() as usize)?);
        Ok::<_, Error>(
            json!({"dtype": tensor.dtype, "width": tensor.dtype.width(), "shape": tensor.shape, "strides": placed.strides, "offset": placed.offset}),
        )
    };
    let (mut inputs, mut upstream) = (Vec::new(), Vec::new());
    for (name, argument) in &call.inputs {
        let input = case.input(name);
        let place = |tensor: &Tensor| {
            input.map_or(Placement::contiguous(&tensor.shape), |own| case.placement(own, &tensor.shape))
        };
        let members =
            argument.tensors().iter().map(|tensor| describe(tensor, place(tensor))).collect::<Result<Vec<_>>>()?;
        let twin = input
            .filter(|_| case.conditions.layouts.get(name) == Some(&Layout::Shared))
            .and_then(|own| case.twin_of(own));
        let is_list = matches!(argument, Argument::List(_));
        inputs.push(json!({"name": name, "members": members, "is_list": is_list, "twin": twin.map(|own| &own.name)}));
    }
    for (name, tensor) in &call.upstream {
        let placed = case.conditions.upstream.and_then(|layout| layout.place(&tensor.shape));
        upstream.push(json!([name, describe(tensor, placed.unwrap_or(Placement::contiguous(&tensor.shape)))?]));
    }
    let sizes =
        wanted.tensors.iter().filter_map(|own| Some(element_count(own.shape.as_ref()?) * own.dtype?.width() as u64));
    let header = json!({
        "inputs": inputs,
        "upstream": upstream,
        "attrs": case.attributes.iter().map(|own| json!([own.name, attribute(&own.value)])).collect::<Vec<_>>(),
        "declared": wanted.declared,
        "effects": wanted.effects,
        "may_overwrite": wanted.may_overwrite,
        "output_bytes": sizes.collect::<Vec<_>>(),
        "guards": guards,
        "around": case.conditions.around.fill(),
        "fresh": case.conditions.fresh.fill(),
        "reuses_memory": call.earlier.is_some(),
        "tiled_rows": call.tiled_rows().filter(|_| case.conditions.is_tiled),
    });
    Ok(Message { header: header.to_string(), blocks })
}

/// JSON has no infinity, and a string would be another attribute.
fn attribute(value: &Literal) -> Value {
    match value {
        Literal::Float(number) if !number.is_finite() => json!({"float": number.to_string()}),
        Literal::List(items) => items.iter().map(attribute).collect(),
        other => other.to_json(),
    }
}

#[derive(Deserialize)]
struct Reply {
    ending: Ending,
    /// `None` if the time was spent on something that is done once.
    seconds: Option<f64>,
    traceback: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Ending {
    Outputs(Vec<(String, Output)>),
    Rejected(String),
    Refused(String),
    Crashed(String),
    BrokeDevice(String),
    WroteOutside(String, i64),
    Overwrote(String, u64),
    OverwroteResult(String),
    OverwroteUpstream(String),
    OtherStructure(String, String),
    LostGraph(String),
    NoRoom(()),
    /// No call can be made. It has a message and a fix.
    Error(String, String),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Output {
    /// A dtype's name and a shape. Its elements are the next block.
    Array(String, Vec<u64>),
    /// The JSON of Python's numbers.
    Lists(String),
    File(PathBuf),
}

pub(crate) fn reply(Message { header, blocks }: Message) -> Result<Launch> {
    let reply: Reply = serde_json::from_str(&header).map_err(|cause| {
        Error::new(Reason::Incomplete, format!("the kernel's reply cannot be read: {cause}"))
            .with_fix("install the same version of the program and of the Python package")
    })?;
    let answer = match reply.ending {
        Ending::Outputs(outputs) => {
            let mut blocks = blocks.into_iter();
            let entries = outputs.into_iter().map(|(name, output)| entry(&name, output, &mut blocks));
            entries.collect::<Result<_>>().map_or_else(
                |error| Answer::Failed(Finding::Unusable(error)),
                |entries| Answer::Outputs(Listing::of_entries(entries)),
            )
        }
        Ending::Rejected(text) => Answer::Rejected(text),
        Ending::Refused(exception) => Answer::Refused(exception),
        Ending::Crashed(exception) => Answer::Failed(Finding::Raised(exception)),
        Ending::BrokeDevice(exception) => Answer::Failed(Finding::BrokeDevice(exception)),
        Ending::WroteOutside(tensor, distance) => Answer::Failed(Finding::WroteOutside { tensor, distance }),
        Ending::Overwrote(input, count) => Answer::Failed(Finding::Overwrote { input, count }),
        Ending::OverwroteUpstream(name) => Answer::Failed(Finding::OverwroteUpstream(name)),
        Ending::OverwroteResult(name) => Answer::Failed(Finding::OverwroteResult(name)),
        Ending::OtherStructure(given, expected) => Answer::Failed(Finding::OtherStructure { given, expected }),
        Ending::LostGraph(output) => Answer::Failed(Finding::LostGraph { output }),
        Ending::NoRoom(()) => Answer::Failed(Finding::NoRoom),
        Ending::Error(message, fix) => return Err(Error::usage(message).with_fix(fix)),
    };
    let elapsed = Some(reply.seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or_default());
    Ok(Launch { answer, stderr: reply.traceback, scratch: None, elapsed })
}

fn entry(name: &str, output: Output, blocks: &mut impl Iterator<Item = Vec<u8>>) -> Result<Entry> {
    let label = format!("the output `{name}`");
    let (dtype, shape) = match output {
        Output::Array(dtype, shape) => (dtype, shape),
        Output::Lists(text) => return Ok(Entry::of_lists(name, &label, Ragged::from_labelled_json(&label, &text)?)),
        Output::File(path) => return Ok(Entry::only(&path)?.renamed(name)),
    };
    validate_shape(label.as_ref(), &shape)?;
    let bytes = blocks.next().unwrap_or_default();
    let fits = |known: &Dtype| element_count(&shape).checked_mul(known.width() as u64) == Some(bytes.len() as u64);
    let dtype = Dtype::from_name(&dtype).filter(fits).ok_or_else(|| {
        Error::new(Reason::Unreadable, format!("{label} has the dtype {dtype}, which specchk cannot read"))
            .with_fix("convert it to a dtype of plain numbers, such as float64")
    })?;
    Ok(Entry::in_memory(name, Tensor::from_native_bytes(&label, dtype, shape, bytes)))
}
