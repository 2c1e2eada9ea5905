//! Interned paths, listings, stamps and digests.

pub mod digest;
pub mod disk;
pub mod folder;
pub mod layout;
pub mod listing;
pub mod mark;
pub mod moves;
pub mod names;
pub mod paths;
pub mod pool;
pub mod remote;
pub mod scratch;
pub mod stamp;
pub mod testimony;
pub mod witness;
