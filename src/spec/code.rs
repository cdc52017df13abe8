//! A formula that can run, together with where it was written.

use std::sync::Arc;

use super::{FormulaKind, Spec};
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Source, Span};
use crate::formula::{Dialect, Formula, FormulaError};
use crate::yaml::{Field, Node};

pub(crate) struct PlacedFormula {
    pub formula: Formula,
    place: Place,
}

struct Place {
    source: Arc<Source>,
    /// The YAML value that holds the text, and its path. Without one, the source is the text itself.
    field: Option<(Node, String)>,
}

impl Place {
    fn locate(&self, span: Option<Span>, diagnostic: Diagnostic) -> Diagnostic {
        let Some((node, path)) = &self.field else {
            return diagnostic.at(&self.source, span.unwrap_or(Span::new(0, self.source.text.len())));
        };
        let field = Field::new(&self.source, node, path.clone());
        span.map_or(field.clone(), |span| field.part(span)).place(diagnostic)
    }
}

impl std::fmt::Debug for PlacedFormula {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.place.source.fmt(f)
    }
}

impl PlacedFormula {
    /// A formula that is in no file. Messages call it `name`.
    pub(crate) fn from_text(name: &str, text: &str) -> Result<Self> {
        // Python code that was indented as a whole, as in a script's string, means the same without the indent.
        let text = textwrap::dedent(&text.replace("\r\n", "\n"));
        let place = Place { source: Arc::new(Source::new(name, &text)), field: None };
        match Formula::parse(&text, Dialect::Formula) {
            Ok(formula) => Ok(Self { formula, place }),
            Err(error) => Err(error.placed(|span, diagnostic| place.locate(span, diagnostic))),
        }
    }

    /// Gives an error of this formula its place.
    pub(crate) fn error(&self, error: FormulaError) -> Error {
        error.placed(|span, diagnostic| self.place.locate(span, diagnostic))
    }

    /// An error about the whole formula.
    pub(crate) fn refusal(&self, reason: Reason, message: String, fix: impl Into<String>) -> Error {
        Error::caused_by(reason, self.place.locate(None, Error::new(reason, message).with_fix(fix).into()))
    }
}

impl Spec {
    /// `None` if the spec describes its operator only in words, or not at all.
    pub(crate) fn formula(&self) -> Option<Result<Arc<PlacedFormula>>> {
        let parse = || {
            let text = self.math_semantics().formula;
            let node = text.code.node.filter(|_| text.kind != Some(FormulaKind::TextualOnly))?;
            let place = Place { source: self.source().clone(), field: Some((node.clone(), text.code.path.clone())) };
            Some(match Formula::parse(text.code.text(), Dialect::Formula) {
                Ok(formula) => Ok(Arc::new(PlacedFormula { formula, place })),
                Err(error) => Err(error.placed(|span, diagnostic| place.locate(span, diagnostic))),
            })
        };
        self.formula.get_or_init(parse).clone()
    }

    /// As [`Spec::formula`], for a command that cannot do without one.
    pub(crate) fn required_formula(&self, fix: &str) -> Result<Arc<PlacedFormula>> {
        self.formula().unwrap_or_else(|| {
            let message = format!("{} has no formula that can run", self.source().name);
            Err(self.math_semantics().formula.code.error(Reason::BadFormula, message, fix))
        })
    }
}
