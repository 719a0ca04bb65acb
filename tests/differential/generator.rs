//! Small random Java programs, from grammars that lean on what the compiler finds hard.

use std::fmt::Write;

use crate::grammar::Grammar;
use crate::loops::LOOPS;
use crate::objects::OBJECTS;

/// Seeds take turns at these.
const GRAMMARS: [&Grammar; 3] = [&OBJECTS, &OBJECTS, &LOOPS];
const METHODS: usize = 4;

struct Generator {
    grammar: &'static Grammar,
    random: fastrand::Rng,
    text: String,
    /// The methods that have been written, and so may be called.
    methods: usize,
    /// The counters of the loops around the current point.
    loops: Vec<usize>,
    variables: usize,
}

impl Generator {
    fn expand(&mut self, production: &str, depth: usize) {
        let mut letters = production.chars();
        while let Some(letter) = letters.next() {
            match (letter == '$').then(|| letters.next().unwrap()) {
                None => self.text.push(letter),
                Some(name) => self.substitute(name, depth),
            }
        }
    }

    fn substitute(&mut self, name: char, depth: usize) {
        if matches!(name, 'K' | 'e') {
            self.variables += 1;
            self.loops.extend((name == 'K').then_some(self.variables));
        }
        let text = match (name, self.loops.last()) {
            ('K' | 'k', Some(counter)) => format!("k{counter}"),
            ('k', None) => "2".into(),
            ('e' | 'E', _) => format!("e{}", self.variables),
            ('}', _) => self.loops.pop().map(|_| " }".into()).unwrap(),
            ('j', Some(_)) => ["break", "continue"][self.random.usize(..2)].into(),
            ('j', None) => "i2++".into(),
            ('f', _) if self.methods > 0 && self.loops.len() < 2 => format!("m{}", self.random.usize(..self.methods)),
            ('f', _) => "plain".into(),
            ('g', _) if self.methods > 0 && self.loops.len() < 2 => "make".into(),
            ('g', _) => "fresh".into(),
            _ => {
                let (rule, is_statement) = (self.grammar.rule(name), matches!(name, 's' | 't' | 'v'));
                let is_leaf = depth == 0 || !is_statement && self.random.u8(..3) == 0;
                let production =
                    rule.productions[self.random.usize(..if is_leaf { rule.leaves } else { rule.productions.len() })];
                // Blocks cost no depth, and expressions stay shallow.
                let depth = match name {
                    'b' | 'B' | 'R' => depth,
                    _ => depth.saturating_sub(1).min(if is_statement { 3 } else { 1 }),
                };
                return self.expand(production, depth);
            }
        };
        self.text += &text;
    }
}

/// The source of the class `Program{seed}`.
pub fn program(seed: u64) -> String {
    let (random, grammar) = (fastrand::Rng::with_seed(seed), GRAMMARS[seed as usize % GRAMMARS.len()]);
    let mut generator = Generator { grammar, random, text: String::new(), methods: 0, loops: Vec::new(), variables: 0 };
    writeln!(generator.text, "class Program{seed} extends {} {{", grammar.fixture).unwrap();
    for method in 0..METHODS {
        writeln!(generator.text, "static int m{method}(int x, Node argument) {{\n{}", grammar.locals).unwrap();
        for _ in 0..generator.random.usize(2..9) {
            generator.expand("$s\n", 4);
        }
        generator.expand("return $R;\n}\n", 1);
        if method == 0 {
            generator.expand(grammar.members, 2);
        }
        generator.methods += 1;
    }
    let calls = (0..METHODS).map(|method| {
        format!("try {{ note(m{method}(x, new Node(tick))); }} catch (RuntimeException e) {{ note(e.getClass().getName().hashCode()); }}\n")
    });
    format!(
        "{}static int plain(int x, Node node) {{ return x + node.a; }}\n\
         static void run() {{ int x = {seed}; for (tick = 0; tick < 1000; tick++) {{ x = x * 1103515245 + 12345 >>> 1 ^ tick; prepare();\n\
         {}if (kept == null) kept = new Node(x); note(digest(kept, 3) + digest(sink, 3) + digest(table, 1)); }} }} }}\n",
        generator.text,
        String::from_iter(calls)
    )
}
