//! Taking the target of a constant `MutableCallSite` as a constant too, which dynamic languages rely on for their speed.
//!
//! Whoever installs code marks the site and then checks its target. Whoever changes a target does that and then looks
//! for the mark. So one of the two sees the other, and no valid code has an old target once `setTarget` has returned.

use std::sync::atomic::{Ordering, fence};

use super::constants::hold;
use crate::memory::{CALL_SITE_TARGET, KnownField, Object};
use crate::model::Global;
use crate::state::Thread;

const MUTABLE_SITE: &str = "java/lang/invoke/MutableCallSite";
/// Whether valid code may have a binding of the site. It changes only under the registry's lock.
static IS_BOUND: KnownField = KnownField::new(MUTABLE_SITE, "vmIsBound");
static BROKEN_BINDINGS: KnownField = KnownField::new(MUTABLE_SITE, "vmBrokenBindings");
/// A site that has invalidated code this often is read at each call from then on.
const MOST_BROKEN: i8 = 12;

/// The call site has this target.
pub struct Binding {
    pub site: Global,
    pub target: Global,
}

fn is_mutable(site: Object) -> bool {
    site.class().ancestry().any(|class| class.name == MUTABLE_SITE)
}

impl Binding {
    pub fn find(thread: &Thread, site: Object) -> Option<Binding> {
        let is_steady = is_mutable(site) && site.field(&BROKEN_BINDINGS).get::<i8>() < MOST_BROKEN;
        let target = site.field(&CALL_SITE_TARGET).reference().filter(|_| is_steady)?;
        Some(Binding { site: hold(thread, site), target: hold(thread, target) })
    }

    pub fn is_about(&self, site: Object) -> bool {
        self.site.peek() == Some(site.raw())
    }

    /// Marks the site, and says whether it has the target still.
    pub fn confirm(&self, thread: &Thread) -> bool {
        let site = self.site.get(thread);
        site.field(&IS_BOUND).set(1_i8);
        fence(Ordering::SeqCst);
        site.field(&CALL_SITE_TARGET).reference().map(Object::raw) == self.target.peek()
    }

    pub fn may_exist(site: Object) -> bool {
        is_mutable(site) && site.field(&IS_BOUND).get::<i8>() != 0
    }

    /// No valid code has a binding of the site any more.
    pub fn note_broken(site: Object) {
        site.field(&IS_BOUND).set(0_i8);
        let count = site.field(&BROKEN_BINDINGS);
        count.set(count.get::<i8>().saturating_add(1));
    }
}
