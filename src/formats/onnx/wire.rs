//! The fields of a protobuf message in a file, without reading the long ones.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Take};
use std::ops::Range;

use protobuf_core::{ReadExtTag, ReadExtVarint, WireType};

pub(super) enum Payload {
    Varint(u64),
    /// Where in the file a fixed-width number, a string, a message or a packed list lies.
    Bytes(Range<u64>),
}

pub(super) struct Fields<'a> {
    reader: Take<BufReader<&'a File>>,
    end: u64,
    /// Where the next field starts.
    next: u64,
}

impl<'a> Fields<'a> {
    pub(super) fn new(mut file: &'a File, message: Range<u64>) -> io::Result<Self> {
        file.seek(SeekFrom::Start(message.start))?;
        let reader = BufReader::new(file).take(message.end - message.start);
        Ok(Self { reader, end: message.end, next: message.start })
    }

    fn position(&self) -> u64 {
        self.end - self.reader.limit()
    }

    /// The next field's number and payload. What was not read of the last one is skipped.
    pub(super) fn next(&mut self) -> io::Result<Option<(u32, Payload)>> {
        let unread = self.next - self.position();
        self.reader.get_mut().seek_relative(unread as i64)?;
        self.reader.set_limit(self.end - self.next);
        let Some(tag) = self.reader.read_tag().map_err(io::Error::other)? else { return Ok(None) };
        let length = match tag.wire_type {
            WireType::Varint => {
                let value = varint(&mut self.reader)?;
                self.next = self.position();
                return Ok(Some((tag.field_number.as_u32(), Payload::Varint(value))));
            }
            WireType::Int32 => 4,
            WireType::Int64 => 8,
            WireType::Len => varint(&mut self.reader)?,
            _ => return Err(io::Error::other("it has a field of a kind that ONNX does not use")),
        };
        if length > self.reader.limit() {
            return Err(io::Error::other("it ends inside a field"));
        }
        self.next = self.position() + length;
        Ok(Some((tag.field_number.as_u32(), Payload::Bytes(self.position()..self.next))))
    }

    /// What is left of the current field's bytes.
    pub(super) fn payload(&mut self) -> Take<impl Read> {
        let unread = self.next - self.position();
        self.reader.by_ref().take(unread)
    }

    /// The current field as a name or a path.
    pub(super) fn text(&mut self) -> io::Result<String> {
        const MAX_TEXT_BYTES: u64 = 4096;
        let mut bytes = Vec::new();
        self.payload().take(MAX_TEXT_BYTES).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Each value of a repeated field of integers, whether they are packed or come one to a field.
    pub(super) fn for_each_varint(
        &mut self,
        payload: &Payload,
        mut take: impl FnMut(u64) -> io::Result<()>,
    ) -> io::Result<()> {
        if let Payload::Varint(value) = *payload {
            return take(value);
        }
        let mut packed = self.payload();
        while packed.limit() > 0 {
            take(varint(&mut packed)?)?;
        }
        Ok(())
    }
}

fn varint(reader: &mut impl Read) -> io::Result<u64> {
    let read = reader.read_varint().map_err(io::Error::other)?;
    read.map(|value| value.to_uint64()).ok_or_else(|| io::Error::other("it ends inside a field"))
}
