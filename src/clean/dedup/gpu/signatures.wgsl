// Computes the MinHash minima of one tile of a document's shingles. `shingles.rs` and `minhash.rs`
// do the same arithmetic on the processor, and the two must agree to the bit.

struct Shape {
    shingle_size: u32,
    hashes: u32,
    // A character is one value, and a word's hash is two.
    values_per_unit: u32,
}

struct Tile {
    document: u32,
    first_value: u32,
    shingles: u32,
}

@group(0) @binding(0) var<storage, read> shape: Shape;
@group(0) @binding(1) var<storage, read> multipliers: array<u32>;
@group(0) @binding(2) var<storage, read> tiles: array<Tile>;
@group(0) @binding(3) var<storage, read> values: array<u32>;
// A new buffer is all zeros, so each minimum is kept as the maximum of the complements.
@group(0) @binding(4) var<storage, read_write> complements: array<atomic<u32>>;

// `device.rs` puts TILE_SHINGLES and HASHES_PER_GROUP before this text.
const THREADS = 64u;
const MAX_SHINGLE_SIZE = 256u;
const ODD_MULTIPLIER = 0x9e3779b97f4a7c15lu;

var<workgroup> units: array<u64, TILE_SHINGLES + MAX_SHINGLE_SIZE>;
var<workgroup> shingles: array<vec2<u32>, TILE_SHINGLES>;

fn mix_bits(value: u64) -> u64 {
    let hash = (value ^ (value >> 32u)) * 0xd6e8feb86659fd93lu;
    return hash ^ (hash >> 32u);
}

fn unit_hash(at: u32) -> u64 {
    if shape.values_per_unit == 1u {
        return u64(values[at] + 1u) * ODD_MULTIPLIER;
    }
    return u64(values[at]) | (u64(values[at + 1u]) << 32u);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let tile = tiles[group.x];
    for (var unit = thread; unit < tile.shingles + shape.shingle_size - 1u; unit += THREADS) {
        units[unit] = mix_bits(unit_hash(tile.first_value + unit * shape.values_per_unit));
    }
    workgroupBarrier();

    for (var shingle = thread; shingle < tile.shingles; shingle += THREADS) {
        var window = 0lu;
        for (var unit = shingle; unit < shingle + shape.shingle_size; unit++) {
            window = window * ODD_MULTIPLIER + units[unit];
        }
        let hash = mix_bits(window);
        shingles[shingle] = vec2(u32(hash), u32(hash >> 32u));
    }
    workgroupBarrier();

    // All threads read the same shingle at once, which shared memory serves in one step.
    let end = min(shape.hashes, (group.y + 1u) * HASHES_PER_GROUP);
    for (var lane = group.y * HASHES_PER_GROUP + thread; lane < end; lane += THREADS) {
        let multiplier = multipliers[lane];
        var least = 0xffffffffu;
        for (var shingle = 0u; shingle < tile.shingles; shingle++) {
            least = min(least, shingles[shingle].x * multiplier + shingles[shingle].y);
        }
        atomicMax(&complements[tile.document * shape.hashes + lane], ~least);
    }
}
