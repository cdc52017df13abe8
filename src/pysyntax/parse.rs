//! Builds Python's syntax tree for a text, once the lexer has shown that the text is within the limits.

use rustpython_parser::ast::{Mod, Stmt};
use rustpython_parser::lexer::{self, LexResult, LexicalErrorType};
use rustpython_parser::{Mode, ParseError, ParseErrorType, Tok, parse_tokens};

use crate::diagnostic::Span;
use crate::words::{excerpt, with_commas};

const MAX_KIB: usize = 64;
const MAX_TOKENS: usize = 4000;
/// The deepest nesting of brackets. Code that recurses over the tree can apply the same limit to itself.
pub(crate) const MAX_DEPTH: usize = 100;

/// The tree can be as deep as the text is long, and it is dropped by recursion. So a text with more tokens than this
/// is parsed on a thread with a large stack.
const MAX_TOKENS_ON_CALLERS_STACK: usize = 400;
const LARGE_STACK_BYTES: usize = 32 << 20;

/// Why a text has no syntax tree.
#[derive(Debug)]
pub(crate) struct SyntaxError {
    pub kind: SyntaxErrorKind,
    pub message: String,
    pub fix: &'static str,
    /// `None` if the error is about the whole text.
    pub span: Option<Span>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SyntaxErrorKind {
    /// The text is blank, or is not Python.
    Invalid,
    /// The text is past a limit.
    TooLarge,
    /// The text is Python, but uses syntax that is never parsed.
    Unsupported,
}

/// Passes the statements of `text` to `read`, on a stack that is deep enough for them.
///
/// `noun` is what error messages call the text, such as `rule` or `formula`.
pub(crate) fn parse<T: Send>(text: &str, noun: &str, read: impl FnOnce(&[Stmt]) -> T + Send) -> Result<T, SyntaxError> {
    let tokens = tokens_within_limits(text, noun)?;
    let is_short = tokens.len() <= MAX_TOKENS_ON_CALLERS_STACK;
    let parse = move || match parse_tokens(tokens, Mode::Module, "") {
        Ok(Mod::Module(module)) if !module.body.is_empty() => Ok(read(&module.body)),
        Ok(_) => {
            let fix = "write a statement that sets the output";
            Err(SyntaxError::new(SyntaxErrorKind::Invalid, format!("the {noun} is blank"), fix))
        }
        Err(error) => Err(describe_parse_error(text, noun, &error)),
    };
    if is_short {
        return parse();
    }
    let builder = std::thread::Builder::new().stack_size(LARGE_STACK_BYTES);
    std::thread::scope(|scope| match builder.spawn_scoped(scope, parse) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(cause) => Err(SyntaxError::past_limit(noun, &format!("what this machine can parse ({cause})"))),
    })
}

fn tokens_within_limits(text: &str, noun: &str) -> Result<Vec<LexResult>, SyntaxError> {
    if text.len() > MAX_KIB << 10 {
        return Err(SyntaxError::past_limit(noun, &format!("{MAX_KIB} KiB")));
    }
    let (mut tokens, mut open_brackets) = (Vec::new(), Vec::new());
    for token in lexer::lex(text, Mode::Module) {
        let (token, range) = token.map_err(|error| match (&error.error, open_brackets.last()) {
            (LexicalErrorType::Eof, Some(&bracket)) => {
                SyntaxError::new(SyntaxErrorKind::Invalid, "this bracket is never closed", "close it").at(bracket)
            }
            (LexicalErrorType::StringError, _) => {
                SyntaxError::not_python(noun, "a string is never closed", error.location.to_usize(), 1)
                    .with_fix("close its quotes")
            }
            _ => SyntaxError::not_python(noun, &error.error.to_string(), error.location.to_usize(), 1),
        })?;
        let span = Span::new(range.start().to_usize(), range.end().to_usize());
        match token {
            Tok::Lpar | Tok::Lsqb | Tok::Lbrace => open_brackets.push(span),
            Tok::Rpar | Tok::Rsqb | Tok::Rbrace => {
                open_brackets.pop();
            }
            // An f-string is one token here, but the parser would read any amount of code out of it.
            Tok::String { kind, .. } if kind.is_any_fstring() => {
                let message = format!("a {noun} cannot use an f-string");
                return Err(SyntaxError::new(SyntaxErrorKind::Unsupported, message, "use a plain string").at(span));
            }
            _ => {}
        }
        if open_brackets.len() > MAX_DEPTH {
            return Err(SyntaxError::too_deep(noun, span));
        }
        if tokens.len() == MAX_TOKENS {
            return Err(SyntaxError::past_limit(noun, &format!("{} tokens", with_commas(MAX_TOKENS as u64))).at(span));
        }
        tokens.push(Ok((token, range)));
    }
    Ok(tokens)
}

fn describe_parse_error(text: &str, noun: &str, error: &ParseError) -> SyntaxError {
    let offset = error.offset.to_usize();
    match &error.error {
        ParseErrorType::Eof | ParseErrorType::UnrecognizedToken(Tok::Newline | Tok::EndOfFile, _) => {
            let last = text.get(..offset).unwrap_or(text).trim_end().len().saturating_sub(1);
            SyntaxError::not_python(noun, "the statement is unfinished", last, 1)
                .with_fix("finish it, or continue it within brackets")
        }
        ParseErrorType::UnrecognizedToken(Tok::Name { name }, _) => {
            SyntaxError::not_python(noun, &format!("`{}` is unexpected", excerpt(name)), offset, name.len())
                .with_fix("put an operator, a comma or a line break before it; only a `|` block keeps its line breaks")
        }
        ParseErrorType::UnrecognizedToken(token, _) => {
            SyntaxError::not_python(noun, &format!("{} is unexpected", excerpt(&token.to_string())), offset, 1)
        }
        other => SyntaxError::not_python(noun, &excerpt(&other.to_string()), offset, 1),
    }
}

impl SyntaxError {
    fn new(kind: SyntaxErrorKind, message: impl Into<String>, fix: &'static str) -> Self {
        Self { kind, message: message.into(), fix, span: None }
    }

    /// The text is nested deeper than [`MAX_DEPTH`] at `span`.
    pub(crate) fn too_deep(noun: &str, span: Span) -> Self {
        Self::past_limit(noun, &format!("{MAX_DEPTH} levels of nesting")).at(span)
    }

    fn past_limit(noun: &str, limit: &str) -> Self {
        let message = format!("the {noun} is past the limit of {limit}");
        Self::new(SyntaxErrorKind::TooLarge, message, "shorten it, or name its parts")
    }

    fn not_python(noun: &str, cause: &str, offset: usize, length: usize) -> Self {
        let message = format!("the {noun} is not valid Python: {cause}");
        Self::new(SyntaxErrorKind::Invalid, message, "check the brackets, punctuation and indentation here")
            .at(Span::new(offset, offset + length))
    }

    fn with_fix(self, fix: &'static str) -> Self {
        Self { fix, ..self }
    }

    fn at(self, span: Span) -> Self {
        Self { span: Some(span), ..self }
    }
}
