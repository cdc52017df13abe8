//! Reads a Python pickle into a graph of plain values. Nothing is imported or called: a call is kept as a record.

use std::collections::HashMap;
use std::path::Path;

use crate::diagnostic::{Error, Reason, Result};

/// Bounds the values, the stack and the memo alike. A tensor takes about 30.
const MAX_OPCODES: usize = 1 << 23;

/// A value's place in its pickle. A container is filled after it is first mentioned, so values refer to each other.
pub(super) type Id = u32;

pub(super) enum Value<'a> {
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(&'a [u8]),
    /// A list or a tuple.
    Sequence(Vec<Id>),
    /// Keys and values, in turn.
    Dict(Vec<Id>),
    Set(Vec<Id>),
    /// A class or a function, as `module.name`.
    Global(Box<str>),
    Object(Box<Object>),
    /// A reference to something outside the pickle.
    Persistent(Id),
    /// `None`, bytes, or an integer of over 128 bits.
    Other,
}

/// What calling a class or a function would give.
pub(super) struct Object {
    pub callable: Id,
    pub arguments: Id,
    /// It was made with `__new__`, as a named tuple is.
    pub is_new: bool,
    /// Keys and values that were set on it, in turn.
    pub items: Vec<Id>,
    /// Its attributes, and whatever was appended to it.
    pub state: Vec<Id>,
}

pub(super) struct Pickle<'a> {
    values: Vec<Value<'a>>,
    pub root: Id,
}

impl<'a> Pickle<'a> {
    pub(super) fn parse(path: &Path, bytes: &'a [u8]) -> Result<Self> {
        let mut machine = Machine { rest: bytes, ..Machine::default() };
        for _ in 0..MAX_OPCODES {
            let position = bytes.len() - machine.rest.len();
            let unreadable = || {
                let predicate = match bytes.get(position) {
                    Some(opcode) => {
                        format!("has a pickle whose opcode {opcode:#04x} at byte {position} cannot be read")
                    }
                    None => "has a pickle that is cut off".to_owned(),
                };
                Error::unreadable(path, predicate).with_fix("save it again, with the default `pickle_protocol`")
            };
            match machine.array().ok_or_else(unreadable)? {
                [b'.'] => return Ok(Self { root: machine.pop().ok_or_else(unreadable)?, values: machine.values }),
                [opcode] => machine.step(opcode).ok_or_else(unreadable)?,
            }
        }
        Err(Error::in_file(Reason::LimitExceeded, path, "has a pickle that is past the limit of 2^23 opcodes")
            .with_fix("save long lists of numbers as tensors"))
    }

    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    pub(super) fn get(&self, id: Id) -> &Value<'a> {
        &self.values[id as usize]
    }

    pub(super) fn text(&self, id: Id) -> Option<&'a str> {
        if let Value::Text(bytes) = self.get(id) { str::from_utf8(bytes).ok() } else { None }
    }

    pub(super) fn size(&self, id: Id) -> Option<u64> {
        if let Value::Int(size) = *self.get(id) { size.try_into().ok() } else { None }
    }

    pub(super) fn sequence(&self, id: Id) -> Option<&[Id]> {
        if let Value::Sequence(items) = self.get(id) { Some(items) } else { None }
    }

    pub(super) fn global(&self, id: Id) -> Option<&str> {
        if let Value::Global(name) = self.get(id) { Some(name) } else { None }
    }

    /// The values that this one refers to.
    pub(super) fn children(&self, id: Id) -> Vec<Id> {
        match self.get(id) {
            Value::Sequence(items) | Value::Dict(items) | Value::Set(items) => items.clone(),
            Value::Object(object) => [&[object.callable, object.arguments][..], &object.items, &object.state].concat(),
            Value::Persistent(reference) => vec![*reference],
            _ => Vec::new(),
        }
    }
}

/// Each method gives `None` for a pickle that is malformed.
#[derive(Default)]
struct Machine<'a> {
    rest: &'a [u8],
    values: Vec<Value<'a>>,
    stack: Vec<Id>,
    /// The height of the stack at each open mark.
    marks: Vec<usize>,
    memo: HashMap<u64, Id>,
}

impl<'a> Machine<'a> {
    /// The opcodes of protocols 2 to 5, under their names in Python's `pickletools`.
    fn step(&mut self, opcode: u8) -> Option<()> {
        let value = match opcode {
            // PROTO, FRAME
            0x80 => return self.take(1).map(drop),
            0x95 => return self.take(8).map(drop),
            // MARK, POP, POP_MARK
            b'(' => {
                self.marks.push(self.stack.len());
                return Some(());
            }
            b'0' => return self.pop().map(drop),
            b'1' => return self.pop_to_mark().map(drop),
            // BINPUT, LONG_BINPUT, MEMOIZE
            b'q' | b'r' | 0x94 => {
                let key = if opcode == 0x94 {
                    self.memo.len() as u64
                } else {
                    self.number(if opcode == b'q' { 1 } else { 4 })?
                };
                self.memo.insert(key, *self.stack.last()?);
                return Some(());
            }
            // BINGET, LONG_BINGET
            b'h' | b'j' => {
                let key = self.number(if opcode == b'h' { 1 } else { 4 })?;
                self.stack.push(*self.memo.get(&key)?);
                return Some(());
            }
            // APPEND, BUILD, SETITEM; APPENDS, ADDITEMS, SETITEMS
            b'a' | b'b' => return self.pop_several(1).and_then(|items| self.append(items)),
            b's' => return self.pop_several(2).and_then(|items| self.set_items(items)),
            b'e' | 0x90 => return self.pop_to_mark().and_then(|items| self.append(items)),
            b'u' => return self.pop_to_mark().and_then(|items| self.set_items(items)),
            _ => self.value(opcode)?,
        };
        self.stack.push(self.values.len() as Id);
        self.values.push(value);
        Some(())
    }

    /// The opcodes that make a value.
    fn value(&mut self, opcode: u8) -> Option<Value<'a>> {
        Some(match opcode {
            // NONE, NEWTRUE, NEWFALSE
            b'N' => Value::Other,
            0x88 | 0x89 => Value::Bool(opcode == 0x88),
            // BININT1, BININT2, BININT, LONG1, LONG4, BINFLOAT
            b'K' => Value::Int(self.number(1)?.into()),
            b'M' => Value::Int(self.number(2)?.into()),
            b'J' => Value::Int(i32::from_le_bytes(self.array()?).into()),
            0x8a => long(self.counted_bytes(1)?),
            0x8b => long(self.counted_bytes(4)?),
            b'G' => Value::Float(f64::from_be_bytes(self.array()?)),
            // SHORT_BINUNICODE, SHORT_BINSTRING; BINUNICODE, BINSTRING
            0x8c | b'U' => Value::Text(self.counted_bytes(1)?),
            b'X' | b'T' => Value::Text(self.counted_bytes(4)?),
            // SHORT_BINBYTES, BINBYTES, BYTEARRAY8
            b'C' => self.counted_bytes(1).map(|_| Value::Other)?,
            b'B' => self.counted_bytes(4).map(|_| Value::Other)?,
            0x96 => self.counted_bytes(8).map(|_| Value::Other)?,
            // EMPTY_TUPLE, EMPTY_LIST, TUPLE1 to TUPLE3, TUPLE
            b')' | b']' => Value::Sequence(Vec::new()),
            0x85..=0x87 => Value::Sequence(self.pop_several(usize::from(opcode - 0x84))?),
            b't' => Value::Sequence(self.pop_to_mark()?),
            // EMPTY_DICT, EMPTY_SET, FROZENSET
            b'}' => Value::Dict(Vec::new()),
            0x8f => Value::Set(Vec::new()),
            0x91 => Value::Set(self.pop_to_mark()?),
            // GLOBAL, STACK_GLOBAL
            b'c' => global(self.line()?, self.line()?)?,
            0x93 => {
                let (name, module) = (self.pop()?, self.pop()?);
                match [module, name].map(|id| &self.values[id as usize]) {
                    [Value::Text(module), Value::Text(name)] => global(module, name)?,
                    _ => return None,
                }
            }
            // REDUCE, NEWOBJ, NEWOBJ_EX
            b'R' | 0x81 | 0x92 => {
                let state = self.pop_several(usize::from(opcode == 0x92))?;
                let (arguments, callable) = (self.pop()?, self.pop()?);
                Value::Object(Box::new(Object {
                    callable,
                    arguments,
                    is_new: opcode != b'R',
                    items: Vec::new(),
                    state,
                }))
            }
            // BINPERSID
            b'Q' => Value::Persistent(self.pop()?),
            _ => return None,
        })
    }

    fn append(&mut self, new: Vec<Id>) -> Option<()> {
        match self.top()? {
            Value::Sequence(items) | Value::Set(items) => items.extend(new),
            Value::Object(object) => object.state.extend(new),
            _ => return None,
        }
        Some(())
    }

    fn set_items(&mut self, new: Vec<Id>) -> Option<()> {
        match self.top().filter(|_| new.len().is_multiple_of(2))? {
            Value::Dict(items) => items.extend(new),
            Value::Object(object) => object.items.extend(new),
            _ => return None,
        }
        Some(())
    }

    fn top(&mut self) -> Option<&mut Value<'a>> {
        self.values.get_mut(*self.stack.last()? as usize)
    }

    fn pop(&mut self) -> Option<Id> {
        self.stack.pop()
    }

    fn pop_several(&mut self, count: usize) -> Option<Vec<Id>> {
        Some(self.stack.split_off(self.stack.len().checked_sub(count)?))
    }

    fn pop_to_mark(&mut self) -> Option<Vec<Id>> {
        let mark = self.marks.pop().filter(|&mark| mark <= self.stack.len())?;
        // `split_off` would give each tuple the whole stack's capacity.
        Some(self.stack.drain(mark..).collect())
    }

    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    /// An unsigned little-endian number of this many bytes.
    fn number(&mut self, width: usize) -> Option<u64> {
        Some(self.take(width)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// Bytes that follow their count, which has this many bytes itself.
    fn counted_bytes(&mut self, width: usize) -> Option<&'a [u8]> {
        let count = self.number(width)?;
        self.take(count.try_into().ok()?)
    }

    fn line(&mut self) -> Option<&'a [u8]> {
        let length = self.rest.iter().position(|&byte| byte == b'\n')?;
        Some(&self.take(length + 1)?[..length])
    }
}

/// A little-endian integer in two's complement.
fn long<'a>(bytes: &[u8]) -> Value<'a> {
    let sign = -i128::from(bytes.last().is_some_and(|&last| last >= 0x80));
    match bytes.len() {
        ..=16 => Value::Int(bytes.iter().rfold(sign, |number, &byte| number << 8 | i128::from(byte))),
        _ => Value::Other,
    }
}

fn global<'a>(module: &[u8], name: &[u8]) -> Option<Value<'a>> {
    // The memo could otherwise have one long string copied millions of times.
    const MAX_NAME_BYTES: usize = 256;
    (module.len() + name.len() <= MAX_NAME_BYTES)
        .then(|| Value::Global(format!("{}.{}", String::from_utf8_lossy(module), String::from_utf8_lossy(name)).into()))
}
