//! Distances between points on the Earth, and their partition into nested cells.

use pairlink_graph::{NodeId, attributes::Location};

const EARTH_RADIUS_KM: f32 = 6371.0;
/// The axes of each k-d tree. They are not parallel, so that the trees' cell boundaries differ.
const TREE_AXES: [[[f32; 3]; 3]; 2] = [
    [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
    [[0.67, 0.67, -0.33], [-0.33, 0.67, 0.67], [0.67, -0.33, 0.67]],
];
const MIN_CELL_SIZE: usize = 6;

type Point = [f32; 3];

/// Unit vectors of locations, with their positions in k-d trees.
#[derive(Debug)]
pub(super) struct Locations {
    points: Vec<Option<Point>>,
    /// For each node, its rank in the leaf order of each tree.
    ranks: Vec<[u32; TREE_AXES.len()]>,
    point_count: usize,
    /// The number of resolutions. The cells of level `l` are `4^(l + 1)` equal ranges of ranks.
    level_count: u32,
    /// The chord length between typical points.
    median_chord: f32,
}

fn compute_chord(left: Point, right: Point) -> f32 {
    left.iter().zip(right).map(|(left, right)| (left - right).powi(2)).sum::<f32>().sqrt()
}

/// Reorders `entries` by recursive median splits along the axis of their largest extent.
fn sort_by_tree(entries: &mut [(Point, u32)]) {
    if entries.len() <= MIN_CELL_SIZE {
        return;
    }
    let compute_extent = |axis: usize| {
        let coordinates = entries.iter().map(|entry| entry.0[axis]);
        coordinates.clone().fold(f32::MIN, f32::max) - coordinates.fold(f32::MAX, f32::min)
    };
    let extents = [0, 1, 2].map(compute_extent);
    let axis = (0..3).fold(0, |widest, axis| if extents[axis] > extents[widest] { axis } else { widest });
    let middle = entries.len() / 2;
    entries.select_nth_unstable_by(middle, |a, b| a.0[axis].total_cmp(&b.0[axis]).then(a.1.cmp(&b.1)));
    let (lower, upper) = entries.split_at_mut(middle);
    sort_by_tree(lower);
    sort_by_tree(upper);
}

impl Locations {
    pub fn new(locations: &[Option<Location>], node_count: usize) -> Self {
        const MAX_SAMPLE_SIZE: usize = 1000;
        let to_point = |location: Location| {
            let [latitude, longitude] =
                [location.latitude, location.longitude].map(|angle| f64::from(angle).to_radians());
            [latitude.cos() * longitude.cos(), latitude.cos() * longitude.sin(), latitude.sin()]
                .map(|value| value as f32)
        };
        let mut points = Vec::from_iter(locations.iter().map(|location| location.map(to_point)));
        points.resize(node_count, None);
        let present = Vec::from_iter(points.iter().zip(0..).filter_map(|(&point, node)| Some((point?, node))));

        let mut ranks = vec![[0; TREE_AXES.len()]; node_count];
        for (tree, axes) in TREE_AXES.iter().enumerate() {
            let rotate = |point: Point| axes.map(|axis| axis.iter().zip(point).map(|(a, b)| a * b).sum());
            let mut entries = Vec::from_iter(present.iter().map(|&(point, node)| (rotate(point), node)));
            sort_by_tree(&mut entries);
            entries.iter().zip(0..).for_each(|(&(_, node), rank)| ranks[node as usize][tree] = rank);
        }

        let opposite = present.iter().cycle().skip(present.len() / 3);
        let pairs = present.iter().zip(opposite).step_by(present.len().div_ceil(MAX_SAMPLE_SIZE).max(1));
        let mut chords = Vec::from_iter(pairs.map(|(a, b)| compute_chord(a.0, b.0)).filter(|&chord| chord > 0.0));
        chords.sort_unstable_by(f32::total_cmp);
        Self {
            points,
            ranks,
            point_count: present.len(),
            level_count: (present.len() / MIN_CELL_SIZE).max(4).ilog(4),
            median_chord: chords.get(chords.len() / 2).copied().unwrap_or(1.0),
        }
    }

    #[inline]
    fn get_chord(&self, first: NodeId, second: NodeId) -> Option<f32> {
        Some(compute_chord(self.points[first.index()]?, self.points[second.index()]?))
    }

    /// Returns the great-circle distance.
    pub fn compute_kilometres(&self, first: NodeId, second: NodeId) -> Option<f32> {
        Some(2.0 * EARTH_RADIUS_KM * (self.get_chord(first, second)? / 2.0).min(1.0).asin())
    }

    /// Returns 1 for equal points, and falls with the logarithm of the distance to 0 at twice the median distance.
    #[inline]
    pub fn compute_similarity(&self, first: NodeId, second: NodeId) -> f32 {
        const RESOLUTION: f32 = 256.0;
        self.get_chord(first, second).map_or(0.0, |chord| {
            (1.0 - (1.0 + RESOLUTION * chord / self.median_chord).ln() / (1.0 + 2.0 * RESOLUTION).ln()).max(0.0)
        })
    }

    /// Returns the number of cells of all levels below `level`, in one tree.
    fn count_cells(level: u32) -> u32 {
        (4u32.pow(level + 1) - 4) / 3
    }

    pub fn term_count(&self) -> usize {
        TREE_AXES.len() * Self::count_cells(self.level_count) as usize
    }

    /// Calls `visit` with each cell that contains `node`, and its entry in a unit vector.
    #[inline]
    pub fn for_each_term(&self, node: NodeId, mut visit: impl FnMut(u32, f32)) {
        let value = ((TREE_AXES.len() as u32 * self.level_count) as f32).sqrt().recip();
        for (&rank, tree) in self.ranks[node.index()].iter().zip(0..).filter(|_| self.points[node.index()].is_some()) {
            for level in 0..self.level_count {
                let cell = (u64::from(rank) << (2 * level + 2)) / self.point_count as u64;
                visit(tree * Self::count_cells(self.level_count) + Self::count_cells(level) + cell as u32, value);
            }
        }
    }
}
