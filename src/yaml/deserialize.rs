//! The only user of `serde_yaml`: deserializes a document along its outline, so that each value gets its span.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::node::{Node, NodeContent, QuoteStyle, ScalarNode, ScalarValue};
use super::outline::{Outline, OutlineKind};
use super::syntax_error;
use crate::diagnostic::{Result, Source};

const AMBIGUOUS: &str = "YAML 1.1 and 1.2 read this differently";

type Anchors = HashMap<usize, Node>;

pub(super) fn read(source: &Arc<Source>, outline: Outline) -> Result<Node> {
    let seed = NodeSeed { outline, anchors: &mut Anchors::new() };
    seed.deserialize(serde_yaml::Deserializer::from_str(&source.text)).map_err(|error| {
        let offset = error.location().map_or(0, |location| location.index());
        let message = error.to_string();
        let cause = [" at line ", " at position "].iter().find_map(|place| message.split_once(place));
        let cause = cause.map_or(message.as_str(), |(cause, _)| cause);
        syntax_error(source, offset, cause, "check this value; a text with unusual characters needs quotes")
    })
}

struct NodeSeed<'a> {
    outline: Outline,
    anchors: &'a mut Anchors,
}

impl<'de> DeserializeSeed<'de> for NodeSeed<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        let Self { outline: Outline { span, anchor, kind }, anchors } = self;
        let content = match kind {
            // Skipped and shared, because `serde_yaml` would copy the anchor's whole tree.
            OutlineKind::Alias(anchor) => {
                IgnoredAny::deserialize(deserializer)?;
                return anchors.get(&anchor).cloned().ok_or_else(|| de::Error::custom(AMBIGUOUS));
            }
            OutlineKind::Scalar { text, style, has_custom_tag } => {
                let value = if style == QuoteStyle::Plain && !has_custom_tag {
                    deserializer.deserialize_any(ScalarVisitor)?
                } else {
                    IgnoredAny::deserialize(deserializer).map(|_| ScalarValue::Text)?
                };
                NodeContent::Scalar(Arc::new(ScalarNode { text, style, value }))
            }
            OutlineKind::Sequence(items) => deserializer.deserialize_seq(SequenceVisitor { items, anchors })?,
            OutlineKind::Mapping(entries) => deserializer.deserialize_map(MappingVisitor { entries, anchors })?,
        };
        let node = Node { span, content };
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }
}

struct ScalarVisitor;

impl Visitor<'_> for ScalarVisitor {
    type Value = ScalarValue;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a scalar")
    }

    fn visit_unit<E>(self) -> Result<ScalarValue, E> {
        Ok(ScalarValue::Null)
    }

    fn visit_none<E>(self) -> Result<ScalarValue, E> {
        Ok(ScalarValue::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<ScalarValue, E> {
        Ok(ScalarValue::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<ScalarValue, E> {
        Ok(ScalarValue::Int(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<ScalarValue, E> {
        Ok(ScalarValue::Int(value.into()))
    }

    fn visit_i128<E>(self, value: i128) -> Result<ScalarValue, E> {
        Ok(ScalarValue::Int(value))
    }

    fn visit_u128<E>(self, value: u128) -> Result<ScalarValue, E> {
        Ok(i128::try_from(value).map_or(ScalarValue::Float(value as f64), ScalarValue::Int))
    }

    fn visit_f64<E>(self, value: f64) -> Result<ScalarValue, E> {
        Ok(ScalarValue::Float(value))
    }

    fn visit_str<E>(self, _: &str) -> Result<ScalarValue, E> {
        Ok(ScalarValue::Text)
    }
}

struct SequenceVisitor<'a> {
    items: Vec<Outline>,
    anchors: &'a mut Anchors,
}

impl<'de> Visitor<'de> for SequenceVisitor<'_> {
    type Value = NodeContent;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<NodeContent, A::Error> {
        let items = self.items.into_iter().map(|outline| {
            access
                .next_element_seed(NodeSeed { outline, anchors: self.anchors })?
                .ok_or_else(|| de::Error::custom(AMBIGUOUS))
        });
        items.collect::<Result<_, _>>().map(NodeContent::Sequence)
    }
}

struct MappingVisitor<'a> {
    entries: Vec<(Outline, Outline)>,
    anchors: &'a mut Anchors,
}

impl<'de> Visitor<'de> for MappingVisitor<'_> {
    type Value = NodeContent;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a mapping")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<NodeContent, A::Error> {
        let (mut entries, mut bases) = (Vec::with_capacity(self.entries.len()), Vec::new());
        for (key, value) in self.entries {
            let key = access.next_key_seed(NodeSeed { outline: key, anchors: self.anchors })?;
            let key = key.ok_or_else(|| de::Error::custom(AMBIGUOUS))?;
            let value = access.next_value_seed(NodeSeed { outline: value, anchors: self.anchors })?;
            if key.is_plain() && key.as_str() == Some("<<") {
                bases.extend_from_slice(value.items().unwrap_or(std::slice::from_ref(&value)));
            } else {
                entries.push((key, value));
            }
        }
        let inherited = merged_entries(&entries, &bases)
            .ok_or_else(|| de::Error::custom("`<<` takes a mapping or a list of them"))?;
        entries.extend(inherited);
        Ok(NodeContent::Mapping(entries.into()))
    }
}

/// The entries that `<<` adds. A mapping's own keys win, and then those of the earlier base.
/// `None` if a base is not a mapping.
fn merged_entries(own: &[(Node, Node)], bases: &[Node]) -> Option<Vec<(Node, Node)>> {
    let mut inherited = Vec::new();
    if !bases.is_empty() {
        let mut taken: HashSet<_> = own.iter().map(|(key, _)| key.written()).collect();
        for base in bases {
            inherited.extend(base.entries()?.iter().filter(|(key, _)| taken.insert(key.written())).cloned());
        }
    }
    Some(inherited)
}
