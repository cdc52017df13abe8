//! The methods of strings, and the searches that tuples and lists share with them.

use super::sequence::require_no_fold;
use super::{Interpreter, Value};
use crate::rule::diagnostic::{RunResult, fail};
use crate::rule::syntax::Collection;

impl Interpreter<'_> {
    pub(super) fn split(&mut self, text: &Value, separator: Option<&Value>) -> RunResult<Value> {
        let Value::Text(whole) = text else {
            return fail(format!("{} cannot be split", self.describe(text)), "call `.split()` on a string");
        };
        self.spend_steps(whole.len())?;
        let parts: Vec<&str> = match separator {
            None | Some(Value::None) => whole.split_whitespace().collect(),
            Some(Value::Text(separator)) if !separator.is_empty() => whole.split(&**separator).collect(),
            Some(other) => {
                return fail(format!("{} is no separator", self.describe(other)), "give a string such as `','`");
            }
        };
        self.sequence(Collection::List, parts.into_iter().map(|part| Value::Text(part.into())).collect())
    }

    pub(super) fn count(&mut self, sequence: &Value, wanted: &Value) -> RunResult<usize> {
        let items = self.ordered_items(sequence)?;
        if let (Value::Text(text), Value::Text(part)) = (sequence, wanted) {
            return Ok(text.matches(&**part).count());
        }
        require_no_fold(&items)?;
        items.iter().map(|item| self.equal(item, wanted, 0).map(usize::from)).sum()
    }

    pub(super) fn find(&mut self, sequence: &Value, wanted: &Value) -> RunResult<usize> {
        let items = self.ordered_items(sequence)?;
        if let (Value::Text(text), Value::Text(part)) = (sequence, wanted)
            && let Some(offset) = text.find(&**part)
        {
            return Ok(text[..offset].chars().count());
        }
        for (position, item) in items.iter().enumerate() {
            require_no_fold(std::slice::from_ref(item))?;
            if self.equal(item, wanted, 0)? {
                return Ok(position);
            }
        }
        fail(format!("{} is not in {}", self.describe(wanted), self.describe(sequence)), "test with `in` first")
    }
}
