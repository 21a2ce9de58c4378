//! Fuzzing: corrupt input gives an error or a valid graph, and no message contains a command-line flag.
//! `PAIRLINK_FUZZ_ROUNDS` sets the number of rounds.

use pairlink_graph::{
    Graph, Message,
    read::{self, Column, Format, ReadOptions},
};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

use crate::{formats::*, *};

const SAMPLES: &[&str] = &[
    GRAPHML,
    MATRIX,
    "Title\n\nSource,Target,Type,weight,date\n\"a, \"\"é\"\"\",b,Directed,1.5,01/02/2024\r\nb,c,Directed,2,2024-03-14T13:30:00Z\n",
    "% asym\n1 2  3 1200000000\n2 3 1 1300000000\n",
    "#:START_ID(a);:END_ID(b);:TYPE;label\na;b;r;1\nb;c;r;0\n",
    "%%MatrixMarket matrix array real symmetric\n2 2\n0\n1\n0\n",
    "3 3\n1::2::1,234.5\n2::3::0.25\n3::1::1\n",
    ",0,1,2\n0,0,1,1\n1,1,0,1\n2,1,1,0\n",
    "source,source_type,target,target_type,time\n1,x,1,y,0.5\n1,y,2,z,0.25\n2,x,,,\n",
    "user_id,item_id,timestamp,state_label\n1,1,0,0,5\n",
    "1 a b 1\n1 b c 0\n",
    "a\tr\tb\tc\nlone\n",
    "a b {'weight': 2}\nb c {}\n",
    "id,type,name,column\na,x,Ann,source\nb,y,Bob,target\n",
];
const INSERTIONS: &[&str] = &[
    "\"",
    "\n",
    "\r",
    "\t",
    ",",
    ";",
    " ",
    "#",
    "%",
    "é",
    "\u{feff}",
    "0",
    "-1",
    "99999999999999999999",
    "<",
    "/>",
    "&",
    "(",
    ":",
];

pub fn mutate(sample: &[u8], rng: &mut ChaCha8Rng) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    for _ in 0..rng.random_range(1..5) {
        let start = rng.random_range(0..=bytes.len());
        let end = (start + rng.random_range(0..12)).min(bytes.len());
        match rng.random_range(0..8) {
            0 => bytes.truncate(start),
            1 => drop(bytes.splice(start..end.min(start + 1), [rng.random()])),
            2 | 3 => drop(bytes.drain(start..end)),
            4 => drop(bytes.splice(start..start, bytes[start..end].to_vec())),
            _ => drop(bytes.splice(start..start, INSERTIONS.choose(rng).unwrap().bytes())),
        }
    }
    bytes
}

fn sample_options(rng: &mut ChaCha8Rng) -> ReadOptions {
    if rng.random() {
        return ReadOptions::default();
    }
    let [source, target, relation, weight, time, node_id] = [(); 6].map(|()| match rng.random_range(0..20) {
        number @ 0..4 => Column::Number(number),
        4 => Column::Absent,
        _ => Column::Auto,
    });
    let formats =
        [None, None, Some(Format::Triples), Some(Format::RelationFirst), Some(Format::Sif), Some(Format::Delimited)];
    let [header, comments] = [(); 2].map(|()| rng.random::<bool>().then(|| rng.random()));
    let format = *formats.choose(rng).unwrap();
    let bipartite = rng.random();
    ReadOptions {
        source,
        target,
        relation,
        weight,
        time,
        node_id,
        header,
        comments,
        format,
        bipartite,
        ..Default::default()
    }
}

#[test]
fn mutated_input_never_panics_and_no_message_contains_flag() {
    let round_count = std::env::var("PAIRLINK_FUZZ_ROUNDS").map_or(10_000, |round_count| round_count.parse().unwrap());
    let known_graph = Graph::from_triples([("a", "1", "b"), ("b", "r", "c")]).unwrap();
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut accepted_count = 0;
    for round in 0..round_count {
        let sample = SAMPLES.choose(&mut rng).unwrap();
        let bytes = mutate(&if round % 50 == 0 { compress_gzip(sample) } else { sample.as_bytes().to_vec() }, &mut rng);
        let options = sample_options(&mut rng);
        let read_all = || {
            // A message may quote the input, and with it a double hyphen.
            let assert_no_flag = |message: &Message| {
                let text = message.to_string();
                let has_flag =
                    text.match_indices(" --").any(|(offset, _)| text[offset + 3..].starts_with(char::is_alphabetic));
                assert!(!has_flag || bytes.windows(2).any(|window| window == b"--"), "{text}");
            };
            match read::pairs_from(&bytes[..], "x", known_graph.schema(), &options) {
                Ok(table) => {
                    assert!((0..table.pairs.len()).all(|row| table.cells(row).len() == table.header.len()));
                    table.notes.iter().for_each(assert_no_flag);
                }
                Err(error) => assert_no_flag(&error.to_message()),
            }
            let loaded = if round % 8 == 0 {
                read_with_nodes("a b", &bytes, options.clone())
            } else {
                read_named("x", &bytes, &options)
            };
            loaded.inspect_err(|error| assert_no_flag(&error.to_message())).map(
                |LoadedGraph { graph, notes: graph_notes, .. }| {
                    graph_notes.iter().for_each(assert_no_flag);
                    assert_eq!(Graph::from_parts(graph.schema().clone(), graph.to_rows().into_owned()).unwrap(), graph);
                },
            )
        };
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(read_all));
        accepted_count +=
            usize::from(result.unwrap_or_else(|_| panic!("\"{}\" with {options:?}", bytes.escape_ascii())).is_ok());
    }
    assert!(accepted_count > round_count / 20, "too few mutated inputs reach the later stages of the readers");
}
