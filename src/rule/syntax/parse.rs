//! Python's syntax tree for a text, built only once the text is known to be within the limits.

use rustpython_parser::ast::{Mod, Stmt};
use rustpython_parser::lexer::{self, LexResult, LexicalErrorType};
use rustpython_parser::text_size::TextRange;
use rustpython_parser::{Mode, ParseError, ParseErrorType, Tok, parse_tokens};

use super::lower::{Dialect, lower};
use super::{Rule, Statement};
use crate::diagnostic::Span;
use crate::rule::finding::{Code, Finding};
use crate::words::{excerpt, grouped};

const MOST_KIB: usize = 64;
const MOST_TOKENS: usize = 4000;
pub(super) const MOST_LEVELS: usize = 100;

/// The parser's tree can be as deep as the text is long, and is dropped by recursion.
const MOST_TOKENS_ON_ANY_STACK: usize = 400;
const LARGE_STACK: usize = 32 << 20;

pub(super) type Parsed<T> = Result<T, Box<Finding>>;

impl Rule {
    pub(crate) fn parse(text: &str) -> Parsed<Self> {
        with_python_syntax(text, |body| lower(body, Dialect::Rule))?
    }

    /// One expression, which may also call `rank` and `prod`.
    pub(crate) fn parse_bound(text: &str) -> Parsed<Self> {
        let rule = with_python_syntax(text, |body| lower(body, Dialect::Bound))??;
        match rule.body[..] {
            [Statement::Evaluate(_)] => Ok(rule),
            _ => Err(Finding::new(Code::Parse, "a bound must be one expression")
                .with_fix("write it like `prod(x.shape) * rank(x)`")),
        }
    }
}

/// Lends the statements of `text` to `read`, on a stack that is deep enough for them.
pub(crate) fn with_python_syntax<T: Send>(text: &str, read: impl FnOnce(&[Stmt]) -> T + Send) -> Parsed<T> {
    let tokens = tokens_within_limits(text)?;
    let is_short = tokens.len() <= MOST_TOKENS_ON_ANY_STACK;
    let parse = move || match parse_tokens(tokens, Mode::Module, "") {
        Ok(Mod::Module(module)) if !module.body.is_empty() => Ok(read(&module.body)),
        Ok(_) => Err(Finding::new(Code::Parse, "the rule is blank").with_fix("write a statement that sets the output")),
        Err(error) => Err(syntax_error(text, &error)),
    };
    if is_short {
        return parse();
    }
    std::thread::scope(|scope| match std::thread::Builder::new().stack_size(LARGE_STACK).spawn_scoped(scope, parse) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(cause) => Err(past_limit(&format!("what this machine can parse ({cause})"))),
    })
}

fn tokens_within_limits(text: &str) -> Parsed<Vec<LexResult>> {
    if text.len() > MOST_KIB << 10 {
        return Err(past_limit(&format!("{MOST_KIB} KiB")));
    }
    let (mut tokens, mut open_brackets) = (Vec::new(), Vec::new());
    for token in lexer::lex(text, Mode::Module) {
        let (token, range) = token.map_err(|error| match (&error.error, open_brackets.last()) {
            (LexicalErrorType::Eof, Some(&bracket)) => {
                Finding::new(Code::Parse, "this bracket is never closed").with_fix("close it").at(bracket)
            }
            (LexicalErrorType::StringError, _) => {
                invalid_python("a string is never closed", error.location.to_usize(), 1).with_fix("close its quotes")
            }
            _ => invalid_python(&error.error.to_string(), error.location.to_usize(), 1),
        })?;
        let span = span_of(range);
        match token {
            Tok::Lpar | Tok::Lsqb | Tok::Lbrace => open_brackets.push(span),
            Tok::Rpar | Tok::Rsqb | Tok::Rbrace => drop(open_brackets.pop()),
            // One token here, but the parser would read any amount of code out of it.
            Tok::String { kind, .. } if kind.is_any_fstring() => {
                return Err(Finding::eval("a rule cannot use an f-string").with_fix("use a plain string").at(span));
            }
            _ => {}
        }
        if open_brackets.len() > MOST_LEVELS {
            return Err(too_deep(span));
        }
        if tokens.len() == MOST_TOKENS {
            return Err(past_limit(&format!("{} tokens", grouped(MOST_TOKENS as u64))).at(span));
        }
        tokens.push(Ok((token, range)));
    }
    Ok(tokens)
}

pub(crate) fn span_of(range: TextRange) -> Span {
    Span::new(range.start().to_usize(), range.end().to_usize())
}

pub(super) fn too_deep(span: Span) -> Box<Finding> {
    past_limit(&format!("{MOST_LEVELS} levels of nesting")).at(span)
}

fn past_limit(limit: &str) -> Box<Finding> {
    Finding::new(Code::TooLarge, format!("the rule is past the limit of {limit}"))
        .with_fix("shorten it, or name its parts")
}

fn syntax_error(text: &str, error: &ParseError) -> Box<Finding> {
    let offset = error.offset.to_usize();
    match &error.error {
        ParseErrorType::Eof | ParseErrorType::UnrecognizedToken(Tok::Newline | Tok::EndOfFile, _) => {
            let last = text.get(..offset).unwrap_or(text).trim_end().len().saturating_sub(1);
            invalid_python("the statement is unfinished", last, 1).with_fix("finish it, or continue it within brackets")
        }
        ParseErrorType::UnrecognizedToken(Tok::Name { name }, _) => {
            invalid_python(&format!("`{}` is unexpected", excerpt(name)), offset, name.len())
                .with_fix("put an operator, a comma or a line break before it; only a `|` block keeps its line breaks")
        }
        ParseErrorType::UnrecognizedToken(token, _) => {
            invalid_python(&format!("{} is unexpected", excerpt(&token.to_string())), offset, 1)
        }
        other => invalid_python(&excerpt(&other.to_string()), offset, 1),
    }
}

fn invalid_python(cause: &str, offset: usize, length: usize) -> Box<Finding> {
    Finding::new(Code::Parse, format!("the rule is not valid Python: {cause}"))
        .with_fix("check the brackets, punctuation and indentation here")
        .at(Span::new(offset, offset + length))
}
