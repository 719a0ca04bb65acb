//! The form of the grammars that programs come from, and the rules that they share.
//!
//! In a production, `$x` stands for a production of the rule `x`. The generator fills these in itself:
//!
//! | | |
//! |---|---|
//! | `$K`, `$k`, `$}` | A new loop counter, the innermost one, and the brace that ends its loop |
//! | `$e`, `$E` | A new variable, and the same again |
//! | `$j` | `break` or `continue`, in a loop |
//! | `$f`, `$g` | A method that gives a number, and one that gives a `Node` |

pub struct Rule {
    pub name: char,
    /// How many of the productions, from the first on, may be used at the greatest depth. They hold no recursion.
    pub leaves: usize,
    pub productions: &'static [&'static str],
}

pub const fn rule(name: char, leaves: usize, productions: &'static [&'static str]) -> Rule {
    Rule { name, leaves, productions }
}

/// The rules `s` and `t` give statements, `b` and `B` blocks, and `R` a method's result.
pub struct Grammar {
    /// The class in `tests/programs/differential` that its programs extend.
    pub fixture: &'static str,
    /// The declarations with which each method starts, after the parameters `int x` and `Node argument`.
    pub locals: &'static str,
    /// A production for the class's other members.
    pub members: &'static str,
    pub rules: &'static [Rule],
}

#[rustfmt::skip]
const SHARED: &[Rule] = &[
    rule('I', 3, &["i0", "i1", "i2"]),
    rule('n', 14, &["0", "1", "2", "3", "4", "7", "8", "(-1)", "(-5)", "31", "33", "255", "Integer.MAX_VALUE", "Integer.MIN_VALUE"]),
    rule('q', 9, &["1", "2", "3", "7", "10", "16", "(-1)", "(-6)", "641"]),
    rule('+', 9, &["+", "+", "-", "*", "&", "|", "^", "<<", ">>>"]),
    rule('<', 6, &["<", "<=", "==", "!=", ">", ">="]),
    rule('r', 4, &["tick == 450", "tick > 700", "tick % 290 == 289", "(x & 63) == 5"]),
];

impl Grammar {
    pub fn rule(&self, name: char) -> &Rule {
        self.rules.iter().chain(SHARED).find(|rule| rule.name == name).expect("the grammar has the rule")
    }
}
