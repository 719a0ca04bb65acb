//! AES in the modes of NIST SP 800-38A.

use aes::cipher::consts::U16;
use aes::cipher::{
    BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, BlockModeEncrypt, InnerIvInit, IvState, KeyInit,
    StreamCipherCore,
};
use aes::{Aes128, Aes192, Aes256, Block};

use super::{Table, substitutes};
use crate::memory::{KnownField, Object, copy_unchecked};

static CIPHER: KnownField = KnownField::new("com/sun/crypto/provider/FeedbackCipher", "embeddedCipher");
static KEY: KnownField = KnownField::new("com/sun/crypto/provider/AESCrypt", "lastKey");
static CHAINED_BLOCK: KnownField = KnownField::new("com/sun/crypto/provider/CipherBlockChaining", "r");
static COUNTER: KnownField = KnownField::new("com/sun/crypto/provider/CounterMode", "counter");
/// The last block of the key stream, and how many of its bytes are spent.
static PAD: KnownField = KnownField::new("com/sun/crypto/provider/CounterMode", "encryptedCounter");
static SPENT: KnownField = KnownField::new("com/sun/crypto/provider/CounterMode", "used");

const BLOCK: usize = 16;

/// Makes a [`Table`] of the modes' methods, which all have one descriptor.
macro_rules! modes {
    ($($class:literal $name:literal => $mode:ident;)*) => {
        substitutes! {
            $($class $name "([BII[BI)I" (state: Object, source: Object, from: usize, count: usize, target: Object, to: usize) =>
                Job { mode: Mode::$mode, state, source, from, count, target, to }.run();)*
        }
    };
}

pub const TABLE: Table = modes! {
    "com/sun/crypto/provider/CounterMode" "implCrypt" => Count;
    "com/sun/crypto/provider/CipherBlockChaining" "implEncrypt" => EncryptChained;
    "com/sun/crypto/provider/CipherBlockChaining" "implDecrypt" => DecryptChained;
    "com/sun/crypto/provider/ElectronicCodeBook" "implECBEncrypt" => Encrypt;
    "com/sun/crypto/provider/ElectronicCodeBook" "implECBDecrypt" => Decrypt;
};

enum Mode {
    Count,
    EncryptChained,
    DecryptChained,
    Encrypt,
    Decrypt,
}

/// The source and the target may be one array. So the text is first moved to the target, and then changed there.
struct Job<'t> {
    mode: Mode,
    /// The library's object for the mode.
    state: Object<'t>,
    source: Object<'t>,
    from: usize,
    count: usize,
    target: Object<'t>,
    to: usize,
}

impl<'t> Job<'t> {
    fn run(self) -> Option<usize> {
        let cipher = self.state.field(&CIPHER).reference().filter(|cipher| cipher.class().name == KEY.class_name())?;
        let key: &[u8] = cipher.field(&KEY).reference()?.elements();
        match key.len() {
            16 => self.run_with(&Aes128::new_from_slice(key).ok()?),
            24 => self.run_with(&Aes192::new_from_slice(key).ok()?),
            _ => self.run_with(&Aes256::new_from_slice(key).ok()?),
        }
    }

    fn run_with<C: BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt>(&self, cipher: &C) -> Option<usize> {
        match self.mode {
            Mode::Count => self.count_with(cipher)?,
            Mode::Encrypt => cipher.encrypt_blocks(self.moved_blocks()?),
            Mode::Decrypt => cipher.decrypt_blocks(self.moved_blocks()?),
            Mode::EncryptChained => {
                let (array, previous) = self.block(&CHAINED_BLOCK)?;
                let mut chain = cbc::Encryptor::inner_iv_init(cipher, &previous);
                chain.encrypt_blocks(self.moved_blocks()?);
                array.fill_from(&chain.iv_state());
            }
            Mode::DecryptChained => {
                let (array, previous) = self.block(&CHAINED_BLOCK)?;
                let mut chain = cbc::Decryptor::inner_iv_init(cipher, &previous);
                chain.decrypt_blocks(self.moved_blocks()?);
                array.fill_from(&chain.iv_state());
            }
        }
        Some(self.count)
    }

    fn count_with(&self, cipher: &impl BlockCipherEncrypt<BlockSize = U16>) -> Option<()> {
        let xor = |text: &mut [u8], pad: &[u8]| text.iter_mut().zip(pad).for_each(|(byte, pad)| *byte ^= pad);
        let ((counter_array, counter), (pad_array, mut pad)) = (self.block(&COUNTER)?, self.block(&PAD)?);
        let mut spent = self.state.field(&SPENT).get::<i32>() as usize;
        let unspent = pad.get(spent..)?;
        let (head, rest) = self.moved()?.split_at_mut(unspent.len().min(self.count));
        xor(head, unspent);
        spent += head.len();

        let (blocks, tail) = Block::slice_as_chunks_mut(rest);
        let mut stream = ctr::CtrCore::<_, ctr::flavors::Ctr128BE>::inner_iv_init(cipher, &counter);
        stream.apply_keystream_blocks(blocks);
        if !tail.is_empty() {
            stream.write_keystream_block(&mut pad);
            xor(tail, &pad);
            pad_array.fill_from(&pad);
            spent = tail.len();
        }
        counter_array.fill_from(&stream.iv_state());
        self.state.field(&SPENT).set(spent as i32);
        Some(())
    }

    /// An array of the state, and what it holds.
    fn block(&self, field: &KnownField) -> Option<(Object<'t>, Block)> {
        let array = self.state.field(field).reference()?;
        Some((array, array.elements::<u8>().try_into().ok()?))
    }

    /// The text, in its place in the target. Once it is there, it is too late to decline.
    fn moved(&self) -> Option<&'t mut [u8]> {
        if self.from + self.count > self.source.length() || self.to + self.count > self.target.length() {
            return None;
        }
        // SAFETY: both are arrays of bytes that have such a range, and nothing else here refers to the target's.
        unsafe {
            copy_unchecked(self.source, self.from, self.target, self.to, self.count);
            Some(&mut (&mut *self.target.contents())[self.to..][..self.count])
        }
    }

    fn moved_blocks(&self) -> Option<&'t mut [Block]> {
        self.count.is_multiple_of(BLOCK).then(|| Some(Block::slice_as_chunks_mut(self.moved()?).0))?
    }
}
