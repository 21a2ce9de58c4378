//! Well-known exports, and formats with rules of their own.

use pairlink_graph::read::{Column, Direction, ReadOptions};

use crate::*;

#[test]
fn signatures_give_column_roles() {
    let mitab_row =
        "p:A\tp:B\t-\t-\t-\t-\tpsi-mi:\"MI:0018\"(two hybrid)\t-\t-\ttaxid:1\ttaxid:1\t-\t-\t-\tscore:0.5\n";
    let mitab_header = "#ID(s) interactor A\tID(s) interactor B\t3\t4\t5\t6\tInteraction detection method(s)\t8\t9\t10\t11\tInteraction type(s)\t13\t14\t15\n";
    for (text, expected) in [
        ("#BioGRID Interaction ID\tBioGRID ID Interactor A\tBioGRID ID Interactor B\tScore\n9\t1\t2\t-\n", "1-2"),
        (mitab_row, "p:A-p:B"),
        (&format!("{mitab_header}{mitab_row}"), "p:A-p:B"),
        ("relation,display_relation,x_index,x_id,y_index,y_id\nppi,binds,0,70,1,70\n", "0>1 ppi"),
        ("head_id:token\trelation_id:token\ttail_id:token\na\tr\tb\n", "a>b r"),
        ("user_id:token\titem_id:token\trating:float\ttimestamp:float\n1\t1\t4\t9\n", "1-1@9"),
        ("user_id,item_id,timestamp,state_label,comma_separated_list_of_features\n0,0,36.0,0,0.1,0.2\n", "0-0@36"),
        (",u,i,ts,label,idx\n0,1,8,36.0,0.0,1\n", "1-8@36"),
        ("/a/[/r/IsA/,/c/a/,/c/b/]\t/r/IsA\t/c/a\t/c/b\t{\"weight\": 1.0}\n", "/c/a>/c/b /r/IsA"),
        ("followee_id,follower_id\nb,a\n", "a>b"),
        ("Source,Target,Type\nb,a,Non orienté\n", "a-b"),
    ] {
        assert_eq!(read_edges(text), [expected], "{text}");
    }
    let open_ke = read_named("data/train2id.txt", "2\n0 1 5\n1 2 6\n", &ReadOptions::default()).unwrap();
    assert_eq!(format_edges(&open_ke.graph), ["0>1 5", "1>2 6"]);
    assert!(open_ke.summary.contains("OpenKE"));
}

#[test]
fn konect_columns_are_fixed() {
    assert_eq!(read_edges("% asym posweighted\n1 10 11\n1 11 10\n"), ["1>10=11", "1>11=10"]);
    assert_eq!(read_edges("% sym unweighted\n% 1 2 2\n1 2 1 300\n"), ["1-2@300"]);
    assert_eq!(read_edges("% sym positive\n1 2\n2 3 4\n3 4\n"), ["1-2=1", "2-3=4", "3-4=1"]);
    let dynamic = "% asym dynamic\n1 2 1 5\n1 2 -1 6\n";
    assert_rejected(dynamic, &["line 1", "dynamic"]);
    assert_eq!(
        format_edges(&read_with(dynamic, &ReadOptions { weight: Column::Absent, ..Default::default() }).graph),
        ["1>2@5"]
    );
}

#[test]
fn neo4j_and_neptune_headers_follow_their_specifications() {
    for (text, expected) in [
        (":START_ID,:END_ID\nb,a\n", &["b>a"][..]),
        ("~id,~from,~to\n1,b,a\n", &["b>a"]),
        (":START_ID,:END_ID,type,:TYPE\na,b,close,KNOWS\n", &["a>b KNOWS"]),
        ("~from,~to,relation:String,~label,label:Int\na,b,close,knows,0\n", &["a>b knows"]),
        (":START_ID,:END_ID,weight:IGNORE\na,b,5\n", &["a>b"]),
        (":START_ID,:END_ID,weight:double\na,b,5\nb,c,\n", &["a>b=5", "b>c=1"]),
    ] {
        assert_eq!(read_edges(text), expected, "{text}");
    }
    let nodes = "id:ID,:LABEL\na,Person;Actor\nb,Person\n";
    assert_eq!(
        format_nodes(&read_with_nodes("a b", nodes, ReadOptions::default()).unwrap().graph),
        ["a/Person/", "b/Person/"]
    );
}

fn read_graphml(keys: &str, elements: &str) -> Graph {
    read_default(format!("<graphml>{keys}<graph edgedefault='directed'>{elements}</graph></graphml>")).graph
}

#[test]
fn graphml_keys_of_neo4j_tinkerpop_and_yed_are_recognised() {
    let neo4j = read_graphml("", "<node id='a' labels=':Person:Actor'/><edge source='a' target='b' label='KNOWS'/>");
    assert_eq!(
        (format_nodes(&neo4j).join(" "), format_edges(&neo4j).join(" ")),
        ("a/Person/ b//".into(), "a>b KNOWS".into())
    );
    let tinkerpop = read_graphml(
        "<key id='labelV' for='node'/><key id='labelE' for='edge'/>",
        "<node id='a'><data key='labelV'>person</data></node><edge source='a' target='b'><data key='labelE'>knows</data></edge>",
    );
    assert_eq!(
        (format_nodes(&tinkerpop).join(" "), format_edges(&tinkerpop).join(" ")),
        ("a/person/ b//".into(), "a>b knows".into())
    );
    let yed = read_graphml(
        "<key id='d6' for='node' yfiles.type='nodegraphics'/>",
        "<node id='a'><data key='d6'><y:ShapeNode><y:NodeLabel>Ann<y:LabelModel/></y:NodeLabel></y:ShapeNode></data></node>\
         <edge source='a' target='b'/>",
    );
    assert_eq!(format_nodes(&yed), ["a//Ann", "b//"]);
}

#[test]
fn graphml_edge_default_applies_to_its_own_graph() {
    let nested = "<node id='g'><graph edgedefault='undirected'><edge source='b' target='a' label='in'/></graph></node>\
                  <edge source='b' target='a' label='out'/>";
    assert_eq!(format_edges(&read_graphml("", nested)), ["a-b in", "b>a out"]);
}

#[test]
fn attribute_named_label_deletes_no_edge() {
    let graph =
        read_graphml("<key id='label' for='edge'/>", "<edge source='a' target='b'><data key='label'>0</data></edge>");
    assert_eq!(format_edges(&graph), ["a>b"]);
    assert_eq!(read_edges("a b {'label': 0}\nb c {'label': 1}\n"), ["a-b", "b-c"]);
}

#[test]
fn networkx_attributes_are_columns() {
    let text = "a,b,{'note': \"it's, 'weight': 9\", 'tags': [1, 2], 'relation': 'x', 'weight': np.float64(0.5)}\nb,c,{'relation': 'y'}\n";
    assert_eq!(read_edges(text), ["a>b x=0.5", "b>c y=1"]);
    assert_rejected("a b {}\n".repeat(10_000) + "b c {'weight': 2}\n", &["line 10001", "weight"]);
}

/// The texts have the layout that `scipy.io.mmwrite` uses.
#[test]
fn matrix_market_from_scipy_has_an_edge_for_each_nonzero_entry() {
    for (text, expected) in [
        ("coordinate unsigned-integer symmetric\n%\n3 3 2\n2 1 4\n3 2 0\n", &["1-2=4"][..]),
        ("array integer general\n%\n2 3\n0\n4\n5\n0\n0\n6\n", &["1-2=5", "2-1=4", "2-3=6"]),
        ("array real symmetric\n%\n3 3\n0\n0\n5E-1\n0\n2\n0\n", &["1-3=0.5", "2-3=2"]),
    ] {
        assert_eq!(read_edges(format!("%%MatrixMarket matrix {text}")), expected, "{text}");
    }
}

#[test]
fn wholly_mirrored_graph_is_undirected() {
    let snap = "# Directed graph\n1 2\n2 1\n2 2\n";
    assert_eq!(read_edges(snap), ["1-2"]);
    assert!(has_hint(&read_default(snap), Hint::DIRECTED));
    assert_eq!(
        read_with(snap, &ReadOptions { direction: Direction::Directed, ..Default::default() }).graph.edge_count(),
        2
    );
    assert_eq!(read_edges("a knows b\nb knows a\n"), ["a-b knows"]);
    for text in [
        "head,relation,tail\na,r,b\nb,s,a\n",
        "% asym positive\n1 2 1\n2 1 5\n",
        "source,target,direction\na,b,directed\nb,a,directed\n",
    ] {
        assert_eq!(read_edges(text).iter().filter(|edge| edge.contains('>')).count(), 2, "{text}");
    }
}
