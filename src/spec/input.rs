//! A declared input, and the two symbolic shapes that stand for it when no shape is given.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::section::{Entry, Section, shape_error};
use super::yaml::{Document, Node};
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Span};
use crate::rule::{Code, Dim, Fold, Interval, Prefix, Size};
use crate::tensor::MOST_AXES;
use crate::words::bracketed;

/// The lengths of a prefix whose input has no `rank_range`.
const USUAL_PREFIX: RangeInclusive<usize> = 0..=8;
/// Symbols are compared by name at every step of a rule.
const LONGEST_NAME: usize = 256;

#[derive(Debug)]
pub(super) struct Input {
    pub name: String,
    pub entry: Entry,
    pub is_list: bool,
    pub optional: bool,
    pub dtype_set: Vec<String>,
    /// The ranks that a given shape may have.
    pub ranks: RangeInclusive<usize>,
    /// `None` if the spec has none, or a malformed one.
    pub pattern: Option<Pattern>,
    /// What is wrong with `shape.symbolic`.
    pub faults: Vec<Diagnostic>,
    /// The shape for answers that people read, where one name is one value across inputs.
    pub shared: Vec<Dim>,
    /// The shape for checks. It covers every legal input, so its names are this input's alone.
    pub own: Vec<Dim>,
}

/// `shape.symbolic`.
#[derive(Debug)]
pub(super) struct Pattern {
    pub prefix: Option<Arc<str>>,
    pub axes: Vec<(Declared, Span)>,
}

#[derive(Debug)]
pub(super) enum Declared {
    Constant(i64),
    Symbol(String, Interval),
}

type Symbols<'a> = HashMap<&'a str, Interval>;

/// With `is_lenient`, a faulty `rank_range` counts as none.
pub(super) fn read_all(document: &Document, is_lenient: bool) -> Section<Input> {
    let symbols = symbol_ranges(&document.root);
    let mut owner = 0;
    let mut inputs = Section::read(document, "inputs", |entry| {
        owner += 1;
        let rank_range = read_rank_range(&entry).or_else(|fault| if is_lenient { Ok(None) } else { Err(fault) })?;
        Ok(Input::read(entry, owner, rank_range, &symbols))
    });
    share_prefixes(&mut inputs.entries);
    inputs
}

fn symbol_ranges(root: &Node) -> Symbols<'_> {
    let symbols = root.get("shape_constraints").and_then(|constraints| constraints.get("symbols")?.entries());
    let ranges = symbols.unwrap_or_default().iter().filter_map(|(name, symbol)| {
        let (low, high) = ordered_pair(symbol.get("range")?)?;
        Some((name.written()?, Interval::new(low, high)))
    });
    ranges.collect()
}

/// `[low, high]`, with a negative `low` raised to 0.
fn ordered_pair(node: &Node) -> Option<(i128, i128)> {
    let [low, high] = node.items()? else { return None };
    Some((low.as_int()?.max(0), high.as_int()?)).filter(|(low, high)| low <= high)
}

/// Makes prefixes of one name one prefix, with the lengths that all its inputs allow, if there are any.
fn share_prefixes(inputs: &mut [Input]) {
    let mut common: HashMap<Arc<str>, Prefix> = HashMap::new();
    let named_prefix = |input: &Input| match input.shared.first() {
        Some(Dim::Fold(fold)) if input.pattern.is_some() => fold.prefixes().first().cloned(),
        _ => None,
    };
    for prefix in inputs.iter().filter_map(named_prefix) {
        let known = common.entry(prefix.name.clone()).or_insert_with(|| prefix.clone());
        (known.least, known.most) = (known.least.max(prefix.least), known.most.min(prefix.most));
    }
    for input in inputs {
        if let Some(Prefix { name, .. }) = named_prefix(input)
            && let Some(prefix) = common.get(&name).filter(|prefix| prefix.least <= prefix.most)
        {
            input.shared[0] = Dim::Fold(Fold::new([prefix.clone()]));
        }
    }
}

impl Input {
    fn read(entry: Entry, owner: usize, rank_range: Option<RangeInclusive<usize>>, symbols: &Symbols<'_>) -> Self {
        let (pattern, faults) = match Pattern::read(&entry, symbols) {
            Ok(pattern) => (pattern, Vec::new()),
            Err(faults) => (None, faults),
        };
        let ranks = rank_range.clone().unwrap_or(match &pattern {
            Some(pattern) => pattern.ranks(),
            None => 0..=MOST_AXES,
        });
        let anything = |lengths| vec![fold(entry.name.as_str().into(), owner, lengths)];
        let (shared, own) = match &pattern {
            None => (anything(rank_range.unwrap_or(USUAL_PREFIX)), anything(ranks.clone())),
            Some(pattern) => {
                let explicit = pattern.axes.len();
                let lengths = |ranks: &RangeInclusive<usize>| {
                    ranks.start().saturating_sub(explicit)..=ranks.end().saturating_sub(explicit)
                };
                let shared = pattern.dims(0, owner, rank_range.as_ref().map_or(USUAL_PREFIX, lengths));
                // Nothing ties `symbolic` to `rank_range`, which may allow ranks that it does not describe.
                let covers_all = pattern.ranks().contains(ranks.start()) && pattern.ranks().contains(ranks.end());
                (shared, if covers_all { pattern.dims(owner, owner, lengths(&ranks)) } else { anything(ranks.clone()) })
            }
        };
        Self {
            name: entry.name.clone(),
            is_list: entry.word("role") == Some("tensor_list"),
            optional: entry.flag("optional"),
            dtype_set: entry.dtype_set(),
            ranks,
            pattern,
            faults,
            shared,
            own,
            entry,
        }
    }

    /// The declared shape, as `[...b, M, 4]`.
    pub(super) fn declared(&self) -> String {
        bracketed(&self.shared)
    }
}

fn read_rank_range(entry: &Entry) -> Result<Option<RangeInclusive<usize>>> {
    let Some(node) = entry.get("rank_range") else { return Ok(None) };
    let within_limit = |rank: i128| rank.min(MOST_AXES as i128) as usize;
    let (least, most) = ordered_pair(node).ok_or_else(|| {
        let message = format!("the `rank_range` of `{}` is not two integers in rising order", entry.name);
        let finding = Diagnostic::error(Reason::BadSpec.id(), message).with_fix("write it like `[2, 4]`".to_owned());
        Error::caused_by(Reason::BadSpec, entry.place("rank_range", finding))
    })?;
    Ok(Some(within_limit(least)..=within_limit(most)))
}

fn fold(name: Arc<str>, owner: usize, lengths: RangeInclusive<usize>) -> Dim {
    Dim::Fold(Fold::new([Prefix { name, owner, least: *lengths.start(), most: *lengths.end() }]))
}

impl Pattern {
    fn read(entry: &Entry, symbols: &Symbols<'_>) -> Result<Option<Self>, Vec<Diagnostic>> {
        let list = entry.get("shape").and_then(|shape| shape.entries().map_or(Some(shape), |_| shape.get("symbolic")));
        let Some(list) = list else { return Ok(None) };
        let fault = |node: &Node, code: Code, message: String, fix: &str| {
            entry.place_at("shape.symbolic", node.span, shape_error(code.id(), message, fix))
        };
        let Some(elements) = list.items().filter(|elements| elements.len() <= MOST_AXES) else {
            let message = format!("the shape of `{}` must be a list of at most {MOST_AXES} axes", entry.name);
            return Err(vec![fault(list, Code::Parse, message, "write it like `[\"...batch\", M, 4]`")]);
        };
        let (mut pattern, mut faults) = (Self { prefix: None, axes: Vec::new() }, Vec::new());
        for (position, node) in elements.iter().enumerate() {
            let word = node.as_str().unwrap_or_default();
            let prefix = word.strip_prefix("...").filter(|name| is_name(name, u8::is_ascii_lowercase));
            if let Some(size @ 0..) = node.as_int().and_then(|size| i64::try_from(size).ok()) {
                pattern.axes.push((Declared::Constant(size), node.span));
            } else if is_name(word, u8::is_ascii_uppercase) {
                let range = symbols.get(word).copied().unwrap_or(Interval::SIZES);
                pattern.axes.push((Declared::Symbol(word.to_owned(), range), node.span));
            } else if prefix.is_none() {
                let message = format!("{} is not a size, a symbol or a folded prefix", node.describe());
                faults.push(fault(node, Code::Parse, message, element_fix(word)));
            } else if position > 0 {
                let message = format!("{} is a folded prefix, so it must come first", node.describe());
                faults.push(fault(node, Code::FoldedDimMisuse, message, "fold only the leading axes, under one name"));
            } else {
                pattern.prefix = prefix.map(Arc::from);
            }
        }
        if faults.is_empty() { Ok(Some(pattern)) } else { Err(faults) }
    }

    /// The ranks that it describes.
    pub(super) fn ranks(&self) -> RangeInclusive<usize> {
        self.axes.len()..=if self.prefix.is_some() { MOST_AXES } else { self.axes.len() }
    }

    fn dims(&self, symbol_owner: usize, prefix_owner: usize, lengths: RangeInclusive<usize>) -> Vec<Dim> {
        let sizes = self.axes.iter().map(|(axis, _)| match axis {
            Declared::Constant(size) => Size::from(*size),
            Declared::Symbol(name, range) => Size::symbol(name, symbol_owner, *range),
        });
        let prefix = self.prefix.clone().map(|name| fold(name, prefix_owner, lengths));
        prefix.into_iter().chain(sizes.map(Dim::Size)).collect()
    }
}

fn is_name(word: &str, may_start: fn(&u8) -> bool) -> bool {
    word.len() <= LONGEST_NAME
        && word.as_bytes().first().is_some_and(may_start)
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn element_fix(word: &str) -> &'static str {
    match word {
        _ if word.starts_with("..") => "a prefix is three dots and a lower-case name, as in `...batch`",
        _ if is_name(word, u8::is_ascii_lowercase) => "start a symbol with a capital letter",
        _ if is_name(word, u8::is_ascii_digit) => "write a size in digits alone, without quotes",
        _ => "write a size such as `4`, or name the axis with a symbol such as `N`",
    }
}
