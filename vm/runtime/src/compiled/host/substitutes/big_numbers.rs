//! Products of `BigInteger`'s magnitudes, in digits of twice the size.
//!
//! The library's digits are `int`s with the most significant first. Here they are limbs of 64 bits, the least first.

use smallvec::{SmallVec, smallvec};

use super::{Table, substitutes};

type Limbs = SmallVec<[u64; 32]>;

/// A leaf reaches no safepoint, so it does no more than about a millisecond's work.
const MOST_DIGIT_PRODUCTS: usize = 1 << 22;

pub const TABLE: Table = substitutes! {
    "java/math/BigInteger" "implMultiplyToLen" "([II[II[I)[I"
        (left: &[i32], left_length: usize, right: &[i32], right_length: usize, target: &mut [i32]) =>
        store(&product(left.get(..left_length)?, right.get(..right_length)?)?, target.get_mut(..left_length + right_length)?);
    "java/math/BigInteger" "implSquareToLen" "([II[II)[I" (factor: &[i32], length: usize, target: &mut [i32]) =>
        store(&product(factor.get(..length)?, factor.get(..length)?)?, target.get_mut(..2 * length)?);
    "java/math/BigInteger" "implMontgomeryMultiply" "([I[I[IIJ[I)[I"
        (left: &[i32], right: &[i32], modulus: &[i32], length: usize, inverse: u64, target: &mut [i32]) =>
        montgomery([left, right, modulus], inverse, target.get_mut(..length)?);
    "java/math/BigInteger" "implMontgomerySquare" "([I[IIJ[I)[I"
        (factor: &[i32], modulus: &[i32], length: usize, inverse: u64, target: &mut [i32]) =>
        montgomery([factor, factor, modulus], inverse, target.get_mut(..length)?);
};

#[inline(always)]
fn limbs(digits: &[i32]) -> Limbs {
    let (odd, pairs) = digits.as_rchunks();
    let widen = |digit: &i32| u64::from(digit.cast_unsigned());
    let mut limbs = Limbs::from_iter(pairs.iter().rev().map(|[high, low]| widen(high) << 32 | widen(low)));
    limbs.extend(odd.iter().map(widen));
    limbs
}

/// The number fits.
fn store(limbs: &[u64], digits: &mut [i32]) -> Option<usize> {
    let (odd, pairs) = digits.as_rchunks_mut();
    pairs.iter_mut().rev().zip(limbs).for_each(|(pair, &limb)| *pair = [(limb >> 32) as i32, limb as i32]);
    odd.iter_mut().for_each(|digit| *digit = limbs[pairs.len()] as i32);
    Some(0)
}

/// Adds `number` times `factor` to as many limbs of `sum`, and gives the carry.
#[inline(always)]
fn add_multiple(sum: &mut [u64], number: &[u64], factor: u64) -> u64 {
    sum.iter_mut().zip(number).fold(0, |carry, (total, &limb)| {
        let (low, high) = limb.carrying_mul_add(factor, *total, carry);
        *total = low;
        high
    })
}

#[inline(always)]
fn product(left: &[i32], right: &[i32]) -> Option<Limbs> {
    if !(1..=MOST_DIGIT_PRODUCTS).contains(&(left.len() * right.len())) {
        return None;
    }
    let (short, long) = if left.len() < right.len() { (left, right) } else { (right, left) };
    let (short, long) = (limbs(short), limbs(long));
    let mut result: Limbs = smallvec![0; short.len() + long.len()];
    for (place, &factor) in short.iter().enumerate() {
        result[place + long.len()] = add_multiple(&mut result[place..], &long, factor);
    }
    Some(result)
}

/// `left * right / R` modulo `modulus`, where R is the least number with more digits than `target` (Montgomery 1985).
/// `inverse * modulus` is -1 in the lowest limb.
#[inline(always)]
fn montgomery([left, right, modulus]: [&[i32]; 3], inverse: u64, target: &mut [i32]) -> Option<usize> {
    let length = Some(target.len()).filter(|length| length.is_multiple_of(2))?;
    let (mut sum, modulus) = (product(left.get(..length)?, right.get(..length)?)?, limbs(modulus.get(..length)?));
    let mut overflow = false;
    for place in 0..modulus.len() {
        let factor = sum[place].wrapping_mul(inverse);
        let (carry, top) = (add_multiple(&mut sum[place..], &modulus, factor), place + modulus.len());
        (sum[top], overflow) = sum[top].carrying_add(carry, overflow);
    }
    let result = &mut sum[modulus.len()..];
    while overflow || result.iter().rev().ge(modulus.iter().rev()) {
        let mut borrow = false;
        result.iter_mut().zip(&modulus).for_each(|(limb, &part)| (*limb, borrow) = limb.borrowing_sub(part, borrow));
        overflow &= !borrow;
    }
    store(result, target)
}
