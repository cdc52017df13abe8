//! A declared input, and the two symbolic shapes that stand for it when no shape is given.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::Declaration;
use super::Declarations;
use super::section::Section;
use super::symbols::{Symbol, size_range};
use crate::diagnostic::{Diagnostic, Error, Reason, Result, RuleId, Span};
use crate::rule::{Dim, Fold, Interval, Prefix, Size};
use crate::tensor::MAX_AXES;
use crate::words::bracketed;
use crate::yaml::{Document, Field, Node};

/// The lengths of a prefix whose input has no `rank_range`.
const DEFAULT_PREFIX_LENGTHS: RangeInclusive<usize> = 0..=8;
/// Symbols are compared by name at every step of a rule, so a very long name would be slow.
const MAX_NAME_LENGTH: usize = 256;

#[derive(Debug)]
pub(crate) struct Input {
    pub name: String,
    pub declaration: Declaration,
    pub is_list: bool,
    pub optional: bool,
    pub dtype_set: Vec<String>,
    /// The ranks that a given shape may have.
    pub ranks: RangeInclusive<usize>,
    /// `None` if the spec has none, or a malformed one.
    pub symbolic: Option<SymbolicShape>,
    /// What is wrong with `shape.symbolic`.
    pub shape_errors: Vec<Diagnostic>,
    /// The shape for printed answers. A symbol or a prefix of one name is the same in every input.
    pub shared_dims: Vec<Dim>,
    /// The shape for checks. It must cover every legal call, so its symbols are not tied to those of other inputs.
    pub own_dims: Vec<Dim>,
}

/// `shape.symbolic`.
#[derive(Debug)]
pub(crate) struct SymbolicShape {
    pub prefix: Option<Arc<str>>,
    pub axes: Vec<(DeclaredAxis, Span)>,
}

#[derive(Debug)]
pub(crate) enum DeclaredAxis {
    Constant(i64),
    Symbol(String, Interval),
}

type SymbolRanges<'a> = HashMap<&'a str, Interval>;

/// What to do with a `rank_range` that is not two integers in rising order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum BadRankRange {
    IsError,
    IsIgnored,
}

pub(super) fn read_all(
    document: &Document,
    declarations: &Declarations,
    bad_rank_range: BadRankRange,
) -> Section<Input> {
    let symbols = Symbol::read_all(document).filter_map(|symbol| symbol.name.written().zip(symbol.sizes())).collect();
    let mut owner = 0;
    let mut inputs = Section::read(declarations, |declaration| {
        owner += 1;
        Input::read(declaration, owner, &symbols, bad_rank_range)
    });
    share_prefixes(&mut inputs.entries);
    inputs
}

/// Merges the prefixes of one name into one prefix, with the lengths that all its inputs allow, if there are any.
fn share_prefixes(inputs: &mut [Input]) {
    let mut common: HashMap<Arc<str>, Prefix> = HashMap::new();
    let named_prefix = |input: &Input| match input.shared_dims.first() {
        Some(Dim::Fold(fold)) if input.symbolic.is_some() => fold.prefixes().first().cloned(),
        _ => None,
    };
    for prefix in inputs.iter().filter_map(named_prefix) {
        let known = common.entry(prefix.name.clone()).or_insert_with(|| prefix.clone());
        (known.min_axes, known.max_axes) = (known.min_axes.max(prefix.min_axes), known.max_axes.min(prefix.max_axes));
    }
    for input in inputs {
        if let Some(Prefix { name, .. }) = named_prefix(input)
            && let Some(prefix) = common.get(&name).filter(|prefix| prefix.min_axes <= prefix.max_axes)
        {
            input.shared_dims[0] = Dim::Fold(Fold::new([prefix.clone()]));
        }
    }
}

impl Input {
    pub(crate) fn symbols(&self) -> impl Iterator<Item = &str> {
        let axes = self.symbolic.iter().flat_map(|shape| &shape.axes);
        axes.filter_map(|(axis, _)| if let DeclaredAxis::Symbol(name, _) = axis { Some(&**name) } else { None })
    }

    fn read(
        declaration: &Declaration,
        owner: usize,
        symbols: &SymbolRanges<'_>,
        bad_rank_range: BadRankRange,
    ) -> Result<Self> {
        let mut fields = declaration.tensor_reader();
        let rank_range = match read_rank_range(declaration, &fields.get("rank_range")) {
            Err(_) if bad_rank_range == BadRankRange::IsIgnored => None,
            result => result?,
        };
        let (symbolic, shape_errors) = match SymbolicShape::read(declaration, &fields.get("shape"), symbols) {
            Ok(symbolic) => (symbolic, Vec::new()),
            Err(errors) => (None, errors),
        };
        let ranks = rank_range.clone().unwrap_or(match &symbolic {
            Some(symbolic) => symbolic.ranks(),
            None => 0..=MAX_AXES,
        });
        let anything = |lengths| vec![fold(declaration.name().into(), owner, lengths)];
        let (shared_dims, own_dims) = match &symbolic {
            None => (anything(rank_range.unwrap_or(DEFAULT_PREFIX_LENGTHS)), anything(ranks.clone())),
            Some(symbolic) => {
                let explicit = symbolic.axes.len();
                let lengths = |ranks: &RangeInclusive<usize>| {
                    ranks.start().saturating_sub(explicit)..=ranks.end().saturating_sub(explicit)
                };
                let shared = symbolic.dims(0, owner, rank_range.as_ref().map_or(DEFAULT_PREFIX_LENGTHS, lengths));
                // Nothing ties `symbolic` to `rank_range`, which may allow ranks that it does not describe.
                let covers_all = symbolic.ranks().contains(ranks.start()) && symbolic.ranks().contains(ranks.end());
                (
                    shared,
                    if covers_all { symbolic.dims(owner, owner, lengths(&ranks)) } else { anything(ranks.clone()) },
                )
            }
        };
        Ok(Self {
            name: declaration.name().to_owned(),
            declaration: declaration.clone(),
            is_list: declaration.is_list(),
            optional: declaration.is_optional(),
            dtype_set: declaration.dtype_set(),
            ranks,
            symbolic,
            shape_errors,
            shared_dims,
            own_dims,
        })
    }

    /// The declared shape, as `[...b, M, 4]`.
    pub(super) fn describe_shape(&self) -> String {
        bracketed(&self.shared_dims)
    }
}

fn read_rank_range(declaration: &Declaration, field: &Field<'_>) -> Result<Option<RangeInclusive<usize>>> {
    if !field.exists() {
        return Ok(None);
    }
    let within_limit = |rank: i128| rank.min(MAX_AXES as i128) as usize;
    let (min_axes, max_axes) = size_range(field).ok_or_else(|| {
        let message = format!("the `rank_range` of `{}` is not two integers in rising order", declaration.name());
        let error = Error::new(Reason::BadSpec, message).with_fix("write it like `[2, 4]`");
        Error::caused_by(Reason::BadSpec, declaration.place("rank_range", error.into()))
    })?;
    Ok(Some(within_limit(min_axes)..=within_limit(max_axes)))
}

fn fold(name: Arc<str>, owner: usize, lengths: RangeInclusive<usize>) -> Dim {
    Dim::Fold(Fold::new([Prefix { name, owner, min_axes: *lengths.start(), max_axes: *lengths.end() }]))
}

impl SymbolicShape {
    fn read(
        declaration: &Declaration,
        shape: &Field<'_>,
        symbols: &SymbolRanges<'_>,
    ) -> Result<Option<Self>, Vec<Diagnostic>> {
        // `shape: [M, N]` is short for `shape: {symbolic: [M, N]}`.
        let list = if shape.is_mapping() { shape.get("symbolic").node } else { shape.node };
        let Some(list) = list else { return Ok(None) };
        let error = |node: &Node, id: RuleId, message: String, fix: &str| {
            declaration.place_at("shape.symbolic", node.span, id.error(message, fix))
        };
        let Some(elements) = list.items().filter(|elements| elements.len() <= MAX_AXES) else {
            let message = format!("the shape of `{}` must be a list of at most {MAX_AXES} axes", declaration.name());
            return Err(vec![error(list, RuleId::ShapeParseError, message, "write it like `[\"...batch\", M, 4]`")]);
        };
        let (mut symbolic, mut errors) = (Self { prefix: None, axes: Vec::new() }, Vec::new());
        for (position, node) in elements.iter().enumerate() {
            let word = node.as_str().unwrap_or_default();
            let prefix = word.strip_prefix("...").filter(|name| is_name(name, u8::is_ascii_lowercase));
            if let Some(size @ 0..) = node.as_int().and_then(|size| i64::try_from(size).ok()) {
                symbolic.axes.push((DeclaredAxis::Constant(size), node.span));
            } else if is_name(word, u8::is_ascii_uppercase) {
                let range = symbols.get(word).copied().unwrap_or(Interval::SIZES);
                symbolic.axes.push((DeclaredAxis::Symbol(word.to_owned(), range), node.span));
            } else if prefix.is_none() {
                let message = format!("{} is not a size, a symbol or a folded prefix", node.describe());
                errors.push(error(node, RuleId::ShapeParseError, message, element_fix(word)));
            } else if position > 0 {
                let message = format!("{} is a folded prefix, so it must come first", node.describe());
                errors.push(error(
                    node,
                    RuleId::FoldedDimMisuse,
                    message,
                    "fold only the leading axes, under one name",
                ));
            } else {
                symbolic.prefix = prefix.map(Arc::from);
            }
        }
        if errors.is_empty() { Ok(Some(symbolic)) } else { Err(errors) }
    }

    /// The ranks that it describes.
    pub(super) fn ranks(&self) -> RangeInclusive<usize> {
        self.axes.len()..=if self.prefix.is_some() { MAX_AXES } else { self.axes.len() }
    }

    fn dims(&self, symbol_owner: usize, prefix_owner: usize, lengths: RangeInclusive<usize>) -> Vec<Dim> {
        let sizes = self.axes.iter().map(|(axis, _)| match axis {
            DeclaredAxis::Constant(size) => Size::from(*size),
            DeclaredAxis::Symbol(name, range) => Size::symbol(name, symbol_owner, *range),
        });
        let prefix = self.prefix.clone().map(|name| fold(name, prefix_owner, lengths));
        prefix.into_iter().chain(sizes.map(Dim::Size)).collect()
    }
}

fn is_name(word: &str, may_start: fn(&u8) -> bool) -> bool {
    word.len() <= MAX_NAME_LENGTH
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
