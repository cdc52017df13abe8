//! Runs and kept numbers must give what reading each word, in the chosen dtype, gives.

use fastrand::Rng;

use super::*;

const ODD_WORDS: &str = "|-0|-00|+7|05|-05.5|+05|1e|1e5|.5|5.|.|-|nan|-NaN|inf|infinity|infx|nan(ind)|true|NA|y|1.#INF|0x1|\
    #|# 1|#N/A|\"|\"3\"|\"\"|\"1,5\"|1 2|1,2|1;2|\t|\r|\r\r\n|\n|\x0c|é|300|-9007199254740992|9223372036854775807|-9223372036854775808|9223372036854775808|--1|-+1.5|1e400|1e-400|9007199254740993|\
    -9223372036854775809|18446744073709551615|18446744073709551616|0.1234567890123456789012345";

fn random_text(random: &mut Rng) -> String {
    let odd: Vec<&str> = ODD_WORDS.split('|').collect();
    let delimiter = random.choice([",", ", ", " , ", ";", "\t", " ", "  ", "\t ", ",\t"]).unwrap();
    let line_end = random.choice(["\n", "\n", "\r\n", "\r", " \n", ",\n", "\t\r\n", "\n\n", " # 1 2,3\n"]).unwrap();
    let (columns, kind, rarity) = (random.choice([1, 2, 5, 90]).unwrap(), random.u8(..5), 1 << random.u32(2..11));
    let mut text = random.choice(["", "", "", "a,b\n", "# 1 2\n", "0,1\n", "x "]).unwrap().to_owned();
    for at in 1..=columns * random.usize(1..=300 / columns) {
        text += &match if kind == 4 { random.u8(..3) } else { kind } {
            _ if random.u32(..rarity) == 0 => random.choice(&odd).unwrap().to_string(),
            0 => random.i8(..).to_string(),
            1 => format!("{:.3}", random.f64() * 20.0 - 10.0),
            2 => format!("{:e}", random.f64() - 0.5),
            _ => (random.u64(..) >> random.u32(..16)).to_string(),
        };
        text += if at % columns == 0 { line_end } else { delimiter };
    }
    text.truncate(text.floor_char_boundary(text.len().saturating_sub(random.usize(..3))));
    text
}

#[test]
fn any_text_gives_the_same_values_or_the_same_error_as_word_by_word() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), Rng::with_seed(1));
    let mut tensors = 0;
    for _ in 0..3000 {
        let (text, path) = (random_text(&mut random), folder.path().join(random.choice(["y.txt", "y.csv"]).unwrap()));
        std::fs::write(&path, &text).unwrap();
        let dtype = random.choice([None, None, Some(Dtype::Float16), Some(Dtype::Int8), Some(Dtype::Uint64)]).unwrap();
        let read = |is_fast| -> Result<_> {
            let mut table = Table::read(&path, is_fast)?;
            let facts = [table.has_whole_numbers, table.counts_from.contains(&true), table.may_have_decimal_commas];
            let (implied, chosen) = (table.dtype, dtype.unwrap_or(table.dtype));
            if !is_fast {
                (table.kept, table.dtype) = (None, Dtype::Float64);
            }
            let tensor = table.into_tensor(chosen, None)?;
            Ok((facts, implied, tensor.bytes_at(0, tensor.len() as usize)?, tensor.shape))
        };
        let [found, expected] = [true, false].map(|is_fast| read(is_fast).map_err(|error| error.to_string()));
        assert_eq!(found, expected, "{text:?} as {dtype:?}");
        tensors += usize::from(found.is_ok());
        std::fs::remove_file(&path).unwrap();
    }
    assert!((500..2500).contains(&tensors), "{tensors} of the texts were tensors");
}
