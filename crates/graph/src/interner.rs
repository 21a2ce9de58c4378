//! A string interner, which maps names to dense ids and back.
//!
//! Loading a large graph is dominated by this table's cache misses. No interning crate lets a caller overlap them,
//! which `Interner::find_batch` does.

use std::{borrow::Cow, fmt, hash::BuildHasher};

use foldhash::fast::RandomState;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A hash table entry: the upper half of a name's hash, and its id.
#[derive(Clone, Copy, PartialEq)]
struct Slot {
    hash: u32,
    id: u32,
}

const EMPTY_SLOT: Slot = Slot { hash: 0, id: u32::MAX };

/// Distinct names, numbered in order of first appearance.
#[derive(Clone)]
pub(crate) struct Interner {
    text: String,
    /// The offset of each name in `text`, followed by the length of `text`.
    offsets: Vec<usize>,
    /// Probed linearly. Its length is a power of two, and it is at most half full.
    slots: Vec<Slot>,
    hasher: RandomState,
}

impl Default for Interner {
    fn default() -> Self {
        Self { text: String::new(), offsets: vec![0], slots: vec![EMPTY_SLOT; 8], hasher: RandomState::default() }
    }
}

impl Interner {
    /// The maximum number of names in one call of `find_batch`.
    #[cfg(feature = "read")]
    pub const BATCH_SIZE: usize = 128;

    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub fn insert(&mut self, name: &str) -> u32 {
        let hash = self.compute_hash(name);
        let index = self.probe(hash, |id| self.get_bytes(id) == name.as_bytes());
        if self.slots[index] != EMPTY_SLOT {
            return self.slots[index].id;
        }
        let id = self.len() as u32;
        self.slots[index] = Slot { hash, id };
        self.text.push_str(name);
        self.offsets.push(self.text.len());
        if 2 * self.len() > self.slots.len() {
            self.grow();
        }
        id
    }

    #[inline]
    pub fn find(&self, name: &str) -> Option<u32> {
        self.find_hashed(name, self.compute_hash(name))
    }

    #[inline]
    fn find_hashed(&self, name: &str, hash: u32) -> Option<u32> {
        let slot = self.slots[self.probe(hash, |id| self.get_bytes(id) == name.as_bytes())];
        (slot != EMPTY_SLOT).then_some(slot.id)
    }

    /// Looks up at most `BATCH_SIZE` names, which in a large table is faster than one at a time.
    #[cfg(feature = "read")]
    pub fn find_batch(&self, names: &[impl AsRef<str>], ids: &mut [Option<u32>]) {
        let mut hashes = [0; Self::BATCH_SIZE];
        hashes.iter_mut().zip(names).for_each(|(hash, name)| *hash = self.compute_hash(name.as_ref()));
        self.prefetch(&hashes[..names.len()]);
        for ((id, name), hash) in ids.iter_mut().zip(names).zip(hashes) {
            *id = self.find_hashed(name.as_ref(), hash);
        }
    }

    /// Prefetches the memory that most of these lookups read. A lookup is three dependent loads; here each stage is a
    /// short branch-free loop, whose loads the CPU overlaps.
    #[cfg(feature = "read")]
    fn prefetch(&self, hashes: &[u32]) {
        let mut entries = [0; Self::BATCH_SIZE];
        let entries = &mut entries[..hashes.len()];
        for (id, &hash) in entries.iter_mut().zip(hashes) {
            let [home, next] = [0, 1].map(|step| self.slots[(hash as usize + step) & (self.slots.len() - 1)]);
            *id = std::hint::select_unpredictable(home.hash == hash, home.id, next.id) as usize;
        }
        entries.iter_mut().for_each(|id| *id = self.offsets[(*id).min(self.len())]);
        // A comparison loads a whole vector register, which may reach into the next cache line.
        let get_byte =
            |offset: usize| self.text.as_bytes().get(offset.min(self.text.len().saturating_sub(1))).unwrap_or(&0);
        std::hint::black_box(
            entries.iter().fold(0, |checksum, &start| checksum ^ get_byte(start) ^ get_byte(start + 31)),
        );
    }

    #[inline]
    pub fn name(&self, id: u32) -> &str {
        &self.text[self.offsets[id as usize]..self.offsets[id as usize + 1]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len() as u32).map(|id| self.name(id))
    }

    #[inline]
    fn get_bytes(&self, id: u32) -> &[u8] {
        &self.text.as_bytes()[self.offsets[id as usize]..self.offsets[id as usize + 1]]
    }

    #[inline]
    fn compute_hash(&self, name: &str) -> u32 {
        (self.hasher.hash_one(name) >> 32) as u32
    }

    /// Returns the index of the slot with `hash` whose id satisfies `is_match`, or else of the first empty slot probed.
    #[inline]
    fn probe(&self, hash: u32, is_match: impl Fn(u32) -> bool) -> usize {
        let mask = self.slots.len() - 1;
        let mut index = hash as usize & mask;
        while self.slots[index] != EMPTY_SLOT && !(self.slots[index].hash == hash && is_match(self.slots[index].id)) {
            index = (index + 1) & mask;
        }
        index
    }

    #[cold]
    fn grow(&mut self) {
        let new_slots = vec![EMPTY_SLOT; 2 * self.slots.len()];
        for slot in std::mem::replace(&mut self.slots, new_slots).into_iter().filter(|&slot| slot != EMPTY_SLOT) {
            let index = self.probe(slot.hash, |_| false);
            self.slots[index] = slot;
        }
    }
}

impl PartialEq for Interner {
    fn eq(&self, other: &Self) -> bool {
        self.offsets == other.offsets && self.text == other.text
    }
}

impl fmt::Debug for Interner {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.iter()).finish()
    }
}

impl Serialize for Interner {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Interner {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        /// Unlike a `String`, it is not copied unless it has escapes.
        #[derive(Deserialize)]
        struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

        let input_names = Vec::<Name>::deserialize(deserializer)?;
        let mut names =
            Self { slots: vec![EMPTY_SLOT; (2 * input_names.len()).next_power_of_two().max(8)], ..Self::default() };
        for (index, Name(name)) in input_names.iter().enumerate() {
            if names.insert(name) as usize != index {
                return Err(de::Error::custom("duplicate name"));
            }
        }
        Ok(names)
    }
}
