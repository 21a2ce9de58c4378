//! Tables with several plausible readings, and ordinary tables that have only one.

use pairlink_graph::{
    HintValue,
    read::{Column, Delimiter, Format, ReadOptions},
};
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use crate::*;

const NAMES: [&str; 7] = ["Ann", "Bob", "Cy", "Dee", "Eve", "Flo", "Gus"];

/// Formats a row for each of the 21 edges of the complete graph on 7 nodes, in which every node occurs in both columns.
/// `format_row` gets the row index, the source and the target.
fn format_clique(format_row: impl Fn(usize, usize, usize) -> String) -> String {
    (0..21).map(|row| format_row(row, row % 7, (row % 7 + row / 7 + 1) % 7) + "\n").collect()
}

fn format_named_clique() -> String {
    format_clique(|_, source, target| format!("{},{}", NAMES[source], NAMES[target]))
}

fn count_nodes_and_edges(text: &str, options: &ReadOptions) -> (usize, usize) {
    let graph = read_with(text, options).graph;
    (graph.node_count(), graph.edge_count())
}

#[test]
fn plain_edge_lists_are_read_without_options() {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for round in 0..120 {
        let node_count = rng.random_range(12..40);
        let mut pairs = Vec::from_iter((0..node_count).flat_map(|high| (0..high).map(move |low| [low, high])));
        pairs.shuffle(&mut rng);
        pairs.truncate(3 * node_count);
        if round % 4 == 0 {
            pairs.sort_unstable();
        } else {
            pairs.iter_mut().for_each(|pair| pair.shuffle(&mut rng));
        }
        let prefix = ["", "n"][round / 60];
        let format_row = |[source, target]: &[usize; 2]| {
            let (rating, time) = (rng.random_range(1..6), rng.random_range(1_400_000_000..1_700_000_000));
            let attributes = match round % 5 {
                0 => String::new(),
                1 => format!(" {rating}"),
                2 => format!(" {}", time % 100 + 2),
                3 => format!(" {time}"),
                _ => format!(" {rating}.5 {time}"),
            };
            format!("{prefix}{source} {prefix}{target}{attributes}\n")
        };
        let text: String = pairs.iter().map(format_row).collect();
        let graph = read_default(&text).graph;
        let expected = (pairs.len(), [1, 2, 4].contains(&(round % 5)), round % 5 > 2);
        assert_eq!((graph.adjacent_pair_count(), graph.is_weighted(), graph.has_timestamps()), expected, "{text}");
    }
}

#[test]
fn count_line_is_never_an_edge() {
    for (counts, attributes) in [("7 21", ""), ("21", ""), ("7 7 21", ""), ("9 21", " 3"), ("7 7 21", " 3")] {
        let text = format!("# size\n{counts}\n")
            + &format_clique(|_, source, target| format!("{source} {target}{attributes}"));
        assert_rejected(&text, &["line 2", "line of counts", "ReadOptions::skip_rows = 2"]);
        assert_eq!(count_nodes_and_edges(&text, &ReadOptions { skip_rows: 2, ..Default::default() }), (7, 21));
    }
    let text = "7 21\n".to_owned() + &format_clique(|_, source, target| format!("{source} {target}"));
    assert_eq!(count_nodes_and_edges(&text, &ReadOptions { header: Some(false), ..Default::default() }), (9, 22));
}

#[test]
fn skipped_rows_keep_line_numbers_and_spare_node_file() {
    let options = ReadOptions { skip_rows: 2, ..Default::default() };
    assert_error_contains(read_named("x", "x;\"y\r\n\r\na,b\r\nc\r\n", &options), &["line 4"]);
    assert_eq!(read_with_nodes("1\n2\na b\n", "id\nc\n", options.clone()).unwrap().graph.node_count(), 3);
    assert_eq!(format_edges(&read_named("x.sif", "a b\nc d\na r b\n", &options).unwrap().graph), ["a>b r"]);
    assert_error_contains(read_named("x", formats::MATRIX, &options), &["skip_rows", "does not apply"]);
}

#[test]
fn header_of_unknown_words_is_never_an_edge() {
    let with_header = ReadOptions { header: Some(true), ..Default::default() };
    for header in ["lender,borrower", "Von,Nach"] {
        let text = format!("{header}\n{}", format_named_clique());
        assert_rejected(&text, &["line 1", "header = Some(true)", "header = Some(false)"]);
        assert_eq!(count_nodes_and_edges(&text, &with_header), (7, 21));
        assert_eq!(count_nodes_and_edges(&format!("#{text}"), &with_header), (7, 21));
    }
    for first_rows in ["Von,Nach\nJo,Kim\n", "Name,Name\n", "Kanten,\nVon,Nach\n"] {
        let text = first_rows.to_owned() + &format_named_clique();
        assert_rejected(&text, &["may be a header"]);
        assert!(read_with(&text, &with_header).graph.node_count() <= 9);
    }
    let ids = format_clique(|_, source, target| format!("P{source},P{target}"));
    assert_rejected(format!("N1,N2\n{ids}"), &["may be a header"]);
    assert_eq!(read_edges(format!("P11,P12\n{ids}")).len(), 22);
}

#[test]
fn column_indices_above_unsorted_ids_are_ambiguous() {
    let rows = format_clique(|_, source, target| format!("{},{}", 6 - source, 6 - target));
    assert_rejected(format!("0,1\n{rows}"), &["column indices", "header = Some(true)"]);
    assert_rejected(format!("0,1\n{rows}").replace(',', "\t"), &["column indices"]);
    assert_eq!(read_edges(format_clique(|_, source, target| format!("{source},{target}"))).len(), 21);
}

#[test]
fn count_line_may_include_isolated_nodes_of_mirrored_list() {
    let rows = format_clique(|_, source, target| format!("{source} {target}\n{target} {source}"));
    assert_rejected(format!("10 21\n{rows}"), &["line of counts"]);
}

#[test]
fn columns_that_share_ids_are_plausible_endpoints() {
    let format_first_cells: [fn(usize) -> String; 4] = [
        |row| (100 + 20 * row).to_string(),
        |row| format!("e{row}"),
        |row| format!("0.{row}1"),
        |row| (2000 + row * 5 % 11).to_string(),
    ];
    for format_first in format_first_cells {
        let text = format_clique(|row, source, target| format!("{},{source},{target}", format_first(row)));
        assert_rejected(text, &["source = 2` `ReadOptions::target = 3`"]);
    }
    let text = format_clique(|row, source, target| format!("{source},0.{row}1,{target}"));
    assert_rejected(text, &["source = 1` `ReadOptions::target = 3`"]);
    assert_rejected("0 0 2\n1 1 3\n2 0 4\n3 1 0\n4 0 5\n", &["relation = 2"]);
}

#[test]
fn ratings_with_equal_id_ranges_are_ambiguous() {
    let format_rows = |time: &str| {
        let rows = format_clique(|row, user, item| format!("{user} {item} {}{time}", row % 5 + 1));
        format!("{rows}3 3 4{time}\n")
    };
    assert_rejected(format_rows(" 1500000000"), &["two kinds of node"]);
    assert!(has_hint(&read_default(format_rows("")), Hint::BIPARTITE));
}

#[test]
fn smaller_id_first_is_not_evidence_of_ratings() {
    let text = String::from_iter((0..40).map(|row| format!("{} {} {}\n", row / 4, row + 1, row % 5 + 1)));
    assert_eq!(count_nodes_and_edges(&text, &ReadOptions::default()), (41, 40));
}

#[test]
fn punctuation_around_cells_is_not_part_of_names() {
    assert_rejected("{1, 2}\n{2, 3}\n", &["brackets"]);
    assert_rejected("edge(1,2).\nedge(2,3).\n", &["brackets"]);
    assert_rejected("1: 2\n2: 3\n", &["colon", "Format::AdjacencyList"]);
    assert_rejected("a,b;\nb,c;\n", &["no row has a target"]);
    assert_rejected("c a comment\np edge 3 2\ne 1 2\ne 2 3\n", &["DIMACS"]);
    assert_eq!(read_edges("Ann (a),Bob (b)\n"), ["Ann (a)-Bob (b)"]);
}

#[test]
fn vertex_symbols_name_endpoints() {
    assert_eq!(read_edges("u,v,length,lanes\n1,2,0.5,2\n2,3,1.5,1\n"), ["1-2", "2-3"]);
}

#[test]
fn unknown_column_error_lists_columns() {
    let options = ReadOptions { weight: "xyz".into(), ..Default::default() };
    assert_error_contains(read_named("x", "from,to,km\na,b,1\n", &options), &[r#"are "from", "to", "km""#]);
}

#[test]
fn rows_are_skipped_above_matrix_and_adjacency_list() {
    let options = |format| ReadOptions { format, skip_rows: 2, ..Default::default() };
    for (format, rows) in [
        (Some(Format::AdjacencyList), "a b c\n"),
        (Some(Format::Matrix), "a b c\n0 1 1\n1 0 0\n1 0 0\n"),
        (None, ",a,b,c\na,0,1,1\nb,1,0,0\nc,1,0,0\n"),
    ] {
        let graph = read_with(format!("\r\nnodes\t3\r\n{rows}"), &options(format)).graph;
        assert_eq!(format_edges(&graph), ["a-b", "a-c"]);
    }
}

#[test]
fn pandas_column_numbers_and_index_are_not_nodes() {
    assert_eq!(read_edges("0,1\na,b\nb,c\n"), ["a-b", "b-c"]);
    assert_eq!(read_edges(",0,1\n0,5,6\n1,6,7\n"), ["5-6", "6-7"]);
    assert_eq!(read_edges(",0,1,2\n0,a,likes,b\n1,b,hates,c\n"), ["a>b likes", "b>c hates"]);
    assert_eq!(read_edges("0,1\n1,2\n2,0\n").len(), 3);
}

#[test]
fn layout_error_previews_each_reading_with_its_options() {
    let text = format_clique(|row, source, target| format!("{source}\t{}\t{target}", row % 2));
    let message = read_named("x", &text, &ReadOptions::default()).unwrap_err().to_message();
    let rendered = message.render(|hint| match hint.value {
        HintValue::Number(number) => format!("{}={number}", hint.option),
        _ => hint.option.to_owned(),
    });
    let expected = [
        "  source=1 target=2: source \"0\", target \"0\", weight \"1\"; source \"1\", target \"1\", weight \"2\"",
        "  source=1 target=3 relation_column=2: source \"0\", target \"1\", relation \"0\"; source \"1\", target \"2\", relation \"1\"",
    ];
    assert_eq!(Vec::from_iter(rendered.lines().skip(1)), expected);
}

#[test]
fn leading_id_or_time_is_not_a_node() {
    let text = format_clique(|row, source, target| format!("{},{source},{target}", row + 1));
    assert_rejected(&text, &["source = 2` `ReadOptions::target = 3`: source \"0\", target \"1\";"]);
    for format_first in
        [|row| (1_400_000_000 + row).to_string(), |row| format!("2024-03-{:02}", 22 - row)] as [fn(usize) -> String; 2]
    {
        let graph =
            read_default(format_clique(|row, source, target| format!("{},{source},{target}", format_first(row)))).graph;
        assert_eq!((graph.node_count(), graph.has_timestamps(), graph.is_weighted()), (7, true, false));
    }
}

#[test]
fn third_text_column_needs_evidence() {
    let cast = format_clique(|row, film, actor| format!("Title {film},Part {row},{}", NAMES[actor]));
    assert_rejected(format!("movie,role,actor\n{cast}"), &["source = \"movie\"` `ReadOptions::target = \"actor\""]);
    assert_rejected(&cast, &["ReadOptions::source"]);
    let targets = format_clique(|row, drug, gene| format!("drug{drug},gene{gene},db{}", row % 2));
    assert_rejected(format!("drug,target,source\n{targets}"), &["source = \"drug\"", "source = \"source\""]);
}

#[test]
fn rows_that_are_not_edges_name_their_format() {
    for matrix in [
        "0 1 1\n1 0 0\n1 0 0\n",
        "2 0 3 0\n0 0 2 2\n3 0 0 2\n0 3 2 3\n",
        "0,1,2\n0,1,1\n1,0,0\n1,0,0\n",
        ",a,b,d\na,0,2,1\nb,1,0,3\nc,4,5,0\n",
        "user,x,y,z,w\nann,0,1,1,0\nbob,1,0,0,0\ncy,1,1,0,1\n",
    ] {
        assert_rejected(matrix, &["adjacency matrix", "Format::Matrix"]);
    }
    assert_rejected("1 2 3 4\n2 3\n3 4 5\n4 5\n", &["Format::AdjacencyList", "\"1\" has 3 neighbours"]);
    assert_rejected("a b c d\nb c d e\nc d e a\nd e a b\ne a b c\n", &["looks like an adjacency list"]);
    assert_rejected("1,2,3,4,5\n2,3,4,5,1\n", &["transpose"]);
    assert_rejected(format!("{0}1\n{0}2\n", "7,".repeat(20_000)), &["transpose"]);
    assert_rejected(
        ["1 2 3 ", "2 3 1 ", "0.5 2 7 "].map(|cells| cells.repeat(5) + "\n").concat(),
        &["3 rows", "transpose"],
    );
    assert_rejected("1,2 3\n2,3 4\n3,4\n4,1\n", &["list of nodes"]);
    let lists = "user,friends\na,\"b, c\"\nb,\"a, c\"\nc,a\n";
    assert_rejected(lists, &["line 2", "list of nodes", "target = \"friends\""]);
    assert_eq!(count_nodes_and_edges(lists, &ReadOptions { target: "friends".into(), ..Default::default() }), (5, 3));
}

#[test]
fn delimiter_may_have_several_characters() {
    assert_eq!(read_edges("a::b:1::2\n\"c::d\"::a::3\n"), ["a-b:1=2", "a-c::d=3"]);
    assert_eq!(read_edges("Ann Lee::Bob Ray\n"), ["Ann Lee-Bob Ray"]);
    assert_eq!(read_edges("Gene::1 Gene::2\n"), ["Gene::1-Gene::2"]);
    let text = "Ann Lee - Bob Ray\n\"Cy - D\" - Jo-Jo\n";
    assert_rejected("Ann Lee - Bob Ray\nBob Ray - Cy\n", &["delimiter = \" - \"`: the cells \"Ann Lee\", \"Bob Ray\""]);
    let options = ReadOptions { delimiter: " - ".parse().ok(), ..Default::default() };
    assert_eq!(format_edges(&read_with(text, &options).graph), ["Ann Lee-Bob Ray", "Cy - D-Jo-Jo"]);
    assert!("tabs".parse::<Delimiter>().is_err());
    assert_rejected("(1, 2)\n(2, 3)\n", &["brackets"]);
}

#[test]
fn column_named_time_needs_evidence() {
    let format_times = |name: &str, get_time: fn(usize) -> usize| {
        format!("source,target,{name}\n")
            + &format_clique(|row, source, target| format!("{source},{target},{}", get_time(row)))
    };
    let minutes = format_times("time", |row| row * 8 % 21);
    assert_rejected(&minutes, &["durations", "time = \"time\"", "weight = \"time\"", "time = Column::Absent"]);
    assert!(
        read_with(&minutes, &ReadOptions { time: Column::from("time"), ..Default::default() }).graph.has_timestamps()
    );
    for text in
        [format_times("time", |row| row), format_times("time", |row| 2000 + row % 5), format_times("ts", |row| row % 5)]
    {
        assert!(read_default(text).graph.has_timestamps());
    }
}
