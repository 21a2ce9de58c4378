//! Layout of a pair's two contexts and the evidence that connects them, after Figure 3 of the CONPI paper.
//!
//! The source is on the left (side 0) and the target on the right (side 1), each beside a column of its neighbours.
//! Shared neighbours take full rows above the columns, so that no line passes behind a box.

use std::cmp::Reverse;

use pairlink_graph::{Graph, NodeId, Pair};

use super::{
    captions::{TypeLegend, describe_edges, has_edge_captions},
    text_layout::{truncate_text, wrap_text},
};
use crate::{EvidenceKind, NamedEvidence, NamedNode, PairExplanation, format::format_count};

/// The limits are separate, so that many shared neighbours do not displace the evidence between the columns.
const MAX_SHARED_NEIGHBOURS: usize = 6;
const MAX_CROSS_EVIDENCE: usize = 9;
/// A drawing with fewer rows of evidence is padded with other neighbours, for context.
const MIN_ROWS: usize = 4;
const WIDTH: f32 = 920.0;
const ROW_HEIGHT: f32 = 30.0;
/// The extents of the boxes on the source's side. Those on the target's side mirror them.
const ENDPOINT_EXTENT: Extent = Extent { left: 1.0, width: 150.0 };
const COLUMN_EXTENT: Extent = Extent { left: 200.0, width: 200.0 };
/// Replaces `COLUMN_EXTENT` if the edges have captions, which lie between the two.
const CAPTIONED_COLUMN_EXTENT: Extent = Extent { left: 270.0, width: 140.0 };
const SHARED_EXTENT: Extent = Extent { left: 325.0, width: 270.0 };
/// The horizontal position at which the edges of the source become straight.
const CURVE_END_X: f32 = 185.0;
const CAPTION_WIDTH: f32 = 100.0;
const ENDPOINT_CLASS: &str = "endpoint";

/// The horizontal extent of a box.
#[derive(Clone, Copy)]
struct Extent {
    left: f32,
    width: f32,
}

impl Extent {
    fn right(self) -> f32 {
        self.left + self.width
    }

    fn mirror_to_side(self, side: usize) -> Self {
        Self { left: mirror_x(side, self.left).min(mirror_x(side, self.right())), ..self }
    }
}

pub(super) struct Drawing {
    pub width: f32,
    pub height: f32,
    pub labels: Vec<Label>,
    pub lines: Vec<Line>,
    pub captions: Vec<Caption>,
    /// The colour index and the name of each node type.
    pub node_types: Vec<(usize, String)>,
    /// One entry for each kind of evidence in `lines`.
    pub legend: Vec<LegendEntry>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct LegendEntry {
    pub class: &'static str,
    pub description: &'static str,
}

/// A box around one or more lines of text.
pub(super) struct Label {
    pub class: &'static str,
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
    pub lines: Vec<TextLine>,
    pub tooltip: String,
    node: Option<NodeId>,
    /// The colour index of the node's type.
    pub type_colour: Option<usize>,
}

/// The relations and the direction of an edge, centred above a point of its line.
pub(super) struct Caption {
    pub x: f32,
    pub y: f32,
    pub text: String,
}

pub(super) struct TextLine {
    pub baseline_y: f32,
    pub text: String,
}

pub(super) struct Line {
    pub class: &'static str,
    /// SVG path data.
    pub path: String,
    pub width: f32,
    pub opacity: f32,
    pub tooltip: String,
}

impl Line {
    /// Creates the line of an edge that is context, not evidence.
    fn new_context_edge(path: String) -> Self {
        Self { class: "context-edge", path, width: 1.0, opacity: 1.0, tooltip: String::new() }
    }
}

impl Drawing {
    pub fn new(graph: &Graph, explanation: &PairExplanation) -> Self {
        let all_evidence = explanation.evidence.iter().filter(|evidence| !evidence.nodes.is_empty());
        let direct_evidence = explanation.evidence.iter().find(|evidence| evidence.kind == EvidenceKind::DirectEdge);
        let max_strength =
            explanation.evidence.iter().map(|evidence| evidence.strength).fold(f32::MIN_POSITIVE, f32::max);
        let (mut shared_evidence, mut cross_evidence): (Vec<_>, Vec<_>) =
            all_evidence.partition(|evidence| evidence.kind == EvidenceKind::SharedNeighbour);
        shared_evidence.truncate(MAX_SHARED_NEIGHBOURS);
        cross_evidence.truncate(MAX_CROSS_EVIDENCE);
        let omitted_shared_count = explanation.shared_neighbours.saturating_sub(shared_evidence.len());
        let shared_row_count = shared_evidence.len() + usize::from(omitted_shared_count > 0);
        let endpoints = [&explanation.source, &explanation.target];
        let min_column_nodes = MIN_ROWS.saturating_sub(shared_row_count);
        let columns = [0, 1].map(|side| Column::new(graph, explanation.pair, side, &cross_evidence, min_column_nodes));

        let row_count = shared_row_count + columns.iter().map(Column::row_count).max().unwrap_or(0);
        // An edge between the endpoints runs below all other rows.
        let row_count = if direct_evidence.is_some() { row_count.max(2) + 1 } else { row_count };
        let height = row_count.max(3) as f32 * ROW_HEIGHT;
        let compute_row_y =
            |row: usize| (height - row_count as f32 * ROW_HEIGHT) / 2.0 + (row as f32 + 0.5) * ROW_HEIGHT;
        let mut drawing = Self {
            width: WIDTH,
            height,
            labels: Vec::new(),
            lines: Vec::new(),
            captions: Vec::new(),
            node_types: Vec::new(),
            legend: Vec::new(),
        };
        let column_extent = if has_edge_captions(graph) { CAPTIONED_COLUMN_EXTENT } else { COLUMN_EXTENT };
        // The path from the endpoint on `side` to the box at height `y` whose unmirrored left edge is `box_left`.
        let format_endpoint_path = |side, y, box_left| {
            let start = (mirror_x(side, ENDPOINT_EXTENT.right()), height / 2.0);
            let curve = format_bezier_path(start, (mirror_x(side, CURVE_END_X), y));
            format!("{curve} H{}", mirror_x(side, box_left))
        };

        for (side, column) in columns.iter().enumerate() {
            drawing.labels.push(Label::from_endpoint(endpoints[side], side, height / 2.0));
            for row in 0..column.row_count() {
                let y = compute_row_y(shared_row_count + row);
                drawing.lines.push(Line::new_context_edge(format_endpoint_path(side, y, column_extent.left)));
                drawing.labels.push(column.create_label(graph, row, column_extent, y));
                if let Some(&node) = column.nodes.get(row) {
                    drawing.add_endpoint_caption(graph, explanation.pair, side, node, column_extent, y);
                }
            }
        }
        let format_shared_path =
            |row| [0, 1].map(|side| format_endpoint_path(side, compute_row_y(row), SHARED_EXTENT.left)).join(" ");
        if omitted_shared_count > 0 {
            let row = shared_evidence.len();
            let text =
                format_count(omitted_shared_count, if row == 0 { "shared neighbour" } else { "more shared neighbour" });
            drawing.lines.push(Line::new_context_edge(format_shared_path(row)));
            drawing.labels.push(Label::new("omitted", vec![text], String::new(), SHARED_EXTENT, compute_row_y(row)));
        }
        for (row, evidence) in shared_evidence.iter().enumerate() {
            drawing.add_evidence_line(evidence, max_strength, format_shared_path(row));
            let y = compute_row_y(row);
            drawing.labels.push(Label::from_node("shared", &evidence.nodes[0], SHARED_EXTENT, y));
            (0..2).for_each(|side| {
                drawing.add_endpoint_caption(graph, explanation.pair, side, evidence.nodes[0].node, SHARED_EXTENT, y)
            });
        }
        // The strongest evidence is added last, so that it is painted on top.
        for evidence in cross_evidence.iter().rev() {
            let [start, end] = [0, 1].map(|side| {
                let terminal_node = get_terminal_node(evidence, side);
                let row = columns[side].nodes.iter().position(|&node| node == terminal_node).unwrap_or(0);
                (mirror_x(side, column_extent.right()), compute_row_y(shared_row_count + row))
            });
            drawing.add_evidence_line(evidence, max_strength, format_bezier_path(start, end));
            if let [left, right] = &evidence.nodes[..] {
                drawing.add_caption(graph, [left.node, right.node], WIDTH / 2.0, start.1.midpoint(end.1));
            }
        }
        if let Some(evidence) = direct_evidence {
            let [left_x, right_x] =
                [0, 1].map(|side| mirror_x(side, ENDPOINT_EXTENT.left + ENDPOINT_EXTENT.width / 2.0));
            let [endpoint_y, y] = [height / 2.0, compute_row_y(row_count - 1)];
            drawing.add_evidence_line(
                evidence,
                max_strength,
                format!("M{left_x} {endpoint_y} V{y} H{right_x} V{endpoint_y}"),
            );
            drawing.add_caption(graph, endpoints.map(|endpoint| endpoint.node), WIDTH / 2.0, y);
        }

        let mut type_legend = TypeLegend::default();
        for label in &mut drawing.labels {
            label.type_colour = label.node.and_then(|node| type_legend.assign_colour(graph, node));
        }
        Self { node_types: type_legend.list_entries(graph), ..drawing }
    }

    /// Adds the caption of the edges between the `nodes` on the left and on the right. It replaces any at the same point.
    fn add_caption(&mut self, graph: &Graph, [left, right]: [NodeId; 2], x: f32, y: f32) {
        const ARROW_WIDTH: f32 = 10.0;
        /// The size of the captions' font relative to that of the boxes.
        const FONT_SCALE: f32 = 0.8;
        let (relations, arrow) = describe_edges(graph, left, right);
        let relations = truncate_text(&relations, (CAPTION_WIDTH - ARROW_WIDTH) / FONT_SCALE);
        let text = if arrow == "←" { format!("{arrow} {relations}") } else { format!("{relations} {arrow}") };
        self.captions.retain(|caption| (caption.x, caption.y) != (x, y));
        self.captions.extend((!text.trim().is_empty()).then(|| Caption { x, y, text: text.trim().to_owned() }));
    }

    /// Adds the caption between the endpoint of `pair` on `side` and `node`, whose unmirrored box has `extent`.
    fn add_endpoint_caption(&mut self, graph: &Graph, pair: Pair, side: usize, node: NodeId, extent: Extent, y: f32) {
        let nodes = if side == 0 { [pair.source, node] } else { [node, pair.target] };
        self.add_caption(graph, nodes, mirror_x(side, extent.left - CAPTION_WIDTH / 2.0), y);
    }

    /// Adds a line whose width and opacity grow with the strength of `evidence` relative to `max_strength`.
    fn add_evidence_line(&mut self, evidence: &NamedEvidence, max_strength: f32, path: String) {
        let (class, description) = match evidence.kind {
            EvidenceKind::SharedNeighbour => ("shared", "a shared neighbour"),
            EvidenceKind::Path if evidence.nodes.len() == 2 => ("path", "neighbours that are linked"),
            EvidenceKind::DirectEdge => ("direct", "another edge between the two"),
            EvidenceKind::Path => ("long-path", "neighbours joined by a longer path"),
            EvidenceKind::SimilarNodes => ("similar", "neighbours that the model finds related"),
        };
        let entry = LegendEntry { class, description };
        if !self.legend.contains(&entry) {
            self.legend.push(entry);
        }
        let relative_strength = (evidence.strength / max_strength).clamp(0.0, 1.0);
        self.lines.push(Line {
            class,
            path,
            width: 1.0 + 5.0 * relative_strength,
            opacity: 0.35 + 0.5 * relative_strength,
            tooltip: format!("{}: strength {}", evidence.describe(), evidence.strength),
        });
    }
}

/// The displayed neighbours of one endpoint.
struct Column {
    side: usize,
    nodes: Vec<NodeId>,
    /// The length of the prefix of `nodes` that occurs in the evidence.
    evidence_node_count: usize,
    omitted_count: usize,
}

impl Column {
    /// Selects the nodes of `cross_evidence` on `side`, and pads them to `min_nodes` with the endpoint's unshared
    /// neighbours of highest degree.
    fn new(graph: &Graph, pair: Pair, side: usize, cross_evidence: &[&NamedEvidence], min_nodes: usize) -> Self {
        let mut nodes = Vec::new();
        for node in cross_evidence.iter().map(|evidence| get_terminal_node(evidence, side)) {
            if !nodes.contains(&node) {
                nodes.push(node);
            }
        }
        let endpoints = [pair.source, pair.target];
        let is_context_node = |node: &NodeId| !nodes.contains(node) && !graph.linked(*node, endpoints[1 - side]);
        let mut context_nodes =
            Vec::from_iter(graph.neighbours(endpoints[side]).iter().copied().filter(is_context_node));
        context_nodes.sort_by_key(|&node| Reverse(graph.degree(node)));
        let evidence_node_count = nodes.len();
        let padding_count = min_nodes.saturating_sub(evidence_node_count).min(context_nodes.len());
        nodes.extend(context_nodes.drain(..padding_count));
        Self { side, nodes, evidence_node_count, omitted_count: context_nodes.len() }
    }

    fn row_count(&self) -> usize {
        self.nodes.len() + usize::from(self.omitted_count > 0)
    }

    fn create_label(&self, graph: &Graph, row: usize, extent: Extent, centre_y: f32) -> Label {
        let extent = extent.mirror_to_side(self.side);
        let Some(&node) = self.nodes.get(row) else {
            let text = format_count(self.omitted_count, "other");
            return Label::new("omitted", vec![text], String::new(), extent, centre_y);
        };
        let class = if row < self.evidence_node_count { "evidence-node" } else { "context-node" };
        Label::from_node(class, &NamedNode::new(graph, node), extent, centre_y)
    }
}

impl Label {
    fn new(class: &'static str, lines: Vec<String>, tooltip: String, extent: Extent, centre_y: f32) -> Self {
        const LINE_HEIGHT: f32 = 16.0;
        let Extent { left, width } = extent;
        let vertical_padding = if class == ENDPOINT_CLASS { 18.0 } else { 7.0 };
        let height = lines.len() as f32 * LINE_HEIGHT + vertical_padding;
        let first_baseline_y = centre_y - (lines.len() as f32 - 1.0) * LINE_HEIGHT / 2.0 + 4.5;
        let lines = lines.into_iter().enumerate().map(|(index, line)| TextLine {
            baseline_y: first_baseline_y + index as f32 * LINE_HEIGHT,
            text: truncate_text(&line, width),
        });
        Self {
            class,
            x: left,
            y: centre_y - height / 2.0,
            width,
            height,
            lines: lines.collect(),
            tooltip,
            node: None,
            type_colour: None,
        }
    }

    fn from_node(class: &'static str, node: &NamedNode, extent: Extent, centre_y: f32) -> Self {
        Self {
            node: Some(node.node),
            ..Self::new(class, vec![node.label().to_owned()], format_tooltip(node), extent, centre_y)
        }
    }

    fn from_endpoint(node: &NamedNode, side: usize, centre_y: f32) -> Self {
        const MAX_LINES: usize = 3;
        let lines = wrap_text(node.label(), ENDPOINT_EXTENT.width, MAX_LINES);
        let extent = ENDPOINT_EXTENT.mirror_to_side(side);
        Self { node: Some(node.node), ..Self::new(ENDPOINT_CLASS, lines, format_tooltip(node), extent, centre_y) }
    }
}

fn format_tooltip(node: &NamedNode) -> String {
    let id = node.name.as_ref().map(|_| format!(" ({})", node.id)).unwrap_or_default();
    format!("{}{id}, {}", node.label(), format_count(node.degree, "neighbour"))
}

/// Returns the first node of `evidence` for side 0, and its last node for side 1.
fn get_terminal_node(evidence: &NamedEvidence, side: usize) -> NodeId {
    evidence.nodes[side * (evidence.nodes.len() - 1)].node
}

fn mirror_x(side: usize, x: f32) -> f32 {
    if side == 0 { x } else { WIDTH - x }
}

/// Returns the SVG path data of a cubic Bézier curve that is horizontal at both ends.
fn format_bezier_path((start_x, start_y): (f32, f32), (end_x, end_y): (f32, f32)) -> String {
    let control_x = (start_x + end_x) / 2.0;
    format!("M{start_x} {start_y} C{control_x} {start_y} {control_x} {end_y} {end_x} {end_y}")
}
