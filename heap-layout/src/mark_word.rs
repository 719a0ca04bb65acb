//! The first word of every object.
//!
//! ```text
//! | class  | unused | hash  | unused | age  | biased | tag  |
//!   63..42   41..39   38..8   7        6..3   2        1..0
//! ```
//!
//! The word is never displaced, so a collector can read any object's class and age in any lock state.

use crate::{Address, ObjectRef};

/// What the tag bits say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
pub enum LockState {
    /// Held by the thread that has the object on its lock stack.
    Thin = 0b00,
    Unlocked = 0b01,
    /// The object has a monitor.
    Fat = 0b10,
    /// Seen only by a collector: the rest of the word is the new address.
    Forwarded = 0b11,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct MarkWord(pub u64);

impl MarkWord {
    pub const LOCK_MASK: u64 = 0b11;
    /// With this bit an unlocked word is biased, and its hash bits hold a thread's number above an epoch.
    pub const BIASED: u64 = 0b100;
    pub const EPOCH_MASK: u32 = 0b11;
    pub const AGE_SHIFT: u32 = 3;
    pub const MAX_AGE: u8 = 15;
    pub const HASH_SHIFT: u32 = 8;
    pub const HASH_MASK: u64 = (1 << 31) - 1;
    pub const CLASS_SHIFT: u32 = 42;
    /// A new object's word, without the class bits of a compact header.
    pub const FRESH: MarkWord = MarkWord(LockState::Unlocked as u64);

    #[inline(always)]
    pub const fn lock_state(self) -> LockState {
        match self.0 & Self::LOCK_MASK {
            0b00 => LockState::Thin,
            0b01 => LockState::Unlocked,
            0b10 => LockState::Fat,
            _ => LockState::Forwarded,
        }
    }

    #[inline(always)]
    pub const fn with_lock_state(self, state: LockState) -> MarkWord {
        MarkWord(self.0 & !Self::LOCK_MASK | state as u64)
    }

    /// The word that a collector leaves in an object which it has copied to `place`.
    #[inline(always)]
    pub const fn forwarding_to(place: Address) -> MarkWord {
        MarkWord(place.0 as u64 | LockState::Forwarded as u64)
    }

    #[inline(always)]
    pub const fn forwardee(self) -> Option<ObjectRef> {
        match self.lock_state() {
            LockState::Forwarded => ObjectRef::at(Address((self.0 & !Self::LOCK_MASK) as usize)),
            _ => None,
        }
    }

    /// The identity hash, or zero if nobody has asked for it yet.
    #[inline(always)]
    pub const fn hash(self) -> u32 {
        (self.0 >> Self::HASH_SHIFT & Self::HASH_MASK) as u32
    }

    #[inline(always)]
    pub const fn with_hash(self, hash: u32) -> MarkWord {
        MarkWord(self.0 & !(Self::HASH_MASK << Self::HASH_SHIFT) | (hash as u64 & Self::HASH_MASK) << Self::HASH_SHIFT)
    }

    #[inline(always)]
    pub const fn bias(self) -> Option<u32> {
        if self.0 & Self::BIASED != 0 { Some(self.hash()) } else { None }
    }

    pub const fn with_bias(self, bias: u32) -> MarkWord {
        MarkWord(self.with_hash(bias).0 | Self::BIASED)
    }

    pub const fn without_bias(self) -> MarkWord {
        MarkWord(self.with_hash(0).0 & !Self::BIASED)
    }

    #[inline(always)]
    pub const fn age(self) -> u8 {
        (self.0 >> Self::AGE_SHIFT) as u8 & Self::MAX_AGE
    }

    #[inline(always)]
    pub const fn with_age(self, age: u8) -> MarkWord {
        let mask = (Self::MAX_AGE as u64) << Self::AGE_SHIFT;
        MarkWord(self.0 & !mask | (age as u64) << Self::AGE_SHIFT & mask)
    }
}
