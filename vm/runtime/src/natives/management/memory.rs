//! The MXBeans for memory, its pools and its collectors, and the collectors' notifications.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use heapsmith_gc::Cause;

use crate::memory::KnownField;
use crate::model::Global;
use crate::monitoring::{
    Collection, Collector, Pool, Usage, collectors, heap_usage, non_heap_usage, pools, reset_peak, take_unannounced,
};
use crate::natives::table::{Unused, natives};
use crate::state::{Local, Result, Thread, Value};

const USAGE: &str = "java/lang/management/MemoryUsage";
const POOL_BEAN: &str = "java/lang/management/MemoryPoolMXBean";
const MANAGER_BEAN: &str = "java/lang/management/MemoryManagerMXBean";
const COLLECTOR: &str = "com/sun/management/internal/GarbageCollectorExtImpl";
const INFO: &str = "com/sun/management/GcInfo";
const BUILDER: &str = "Lcom/sun/management/internal/GcInfoBuilder;";

static POOL_NAME: KnownField = KnownField::new("sun/management/MemoryPoolImpl", "name");
static MANAGER_NAME: KnownField = KnownField::new("sun/management/MemoryManagerImpl", "name");

natives! {
    "sun/management/MemoryImpl" => {
        "getMemoryPools0"(thread) => pool_beans(thread, |_| true)?;
        "getMemoryManagers0"(thread) => collector_beans(thread, |_| true)?;
        "getMemoryUsage0"(thread, _: Unused, heap: bool) => new_usage(thread, if heap { heap_usage(thread.vm) } else { non_heap_usage(thread.vm) })?;
    }
    "sun/management/MemoryPoolImpl" => {
        "getUsage0"(thread, this: Local) => new_usage(thread, pool_of(thread, this).1.usage)?;
        "getPeakUsage0"(thread, this: Local) => new_usage(thread, pool_of(thread, this).1.peak)?;
        "getCollectionUsage0"(thread, this: Local) => pool_of(thread, this).1.after_collection.map(|usage| new_usage(thread, usage)).transpose()?;
        "resetPeakUsage0"(thread, this: Local) => reset_peak(pool_of(thread, this).0);
        "getMemoryManagers0"(thread, this: Local) => {
            let pool = pool_of(thread, this).1;
            collector_beans(thread, |collector| manages(collector, &pool))?
        };
    }
    "sun/management/MemoryManagerImpl" => {
        "getMemoryPools0"(thread, this: Local) => {
            let collector = collector_of(thread, this);
            pool_beans(thread, |pool| manages(&collector, pool))?
        };
    }
    "sun/management/GarbageCollectorImpl" => {
        "getCollectionCount"(thread, this: Local) => collector_of(thread, this).count();
        "getCollectionTime"(thread, this: Local) => collector_of(thread, this).time.as_millis() as i64;
    }
    COLLECTOR => {
        "setNotificationEnabled"(thread, _: Unused, _: Unused, enabled: bool) => enabled.then(|| start_notifying(thread)).transpose()?;
    }
    "com/sun/management/internal/GcInfoBuilder" => {
        "getNumGcExtAttributes"(_, _: Unused, _: Unused) => 0_i32;
        "fillGcAttributeInfo"(_, _: Unused, _: Unused, _: i32, _: Unused, _: Unused, _: Unused) => ();
        "getLastGcInfo0"(thread, builder: Local, bean: Local, _: i32, _: Unused, _: Unused, _: Unused, _: Unused) => {
            collector_of(thread, bean).last.map(|last| new_info(thread, &last, builder.into())).transpose()?
        };
    }
}

fn manages(collector: &Collector, pool: &Pool) -> bool {
    pool.is_heap && (collector.is_full || pool.name != "Tenured Gen")
}

fn name_of(thread: &Thread, bean: Local, field: &KnownField) -> String {
    bean.get(thread).field(field).reference().expect("a bean has a name").text()
}

fn pool_of(thread: &Thread, bean: Local) -> (usize, Pool) {
    let name = name_of(thread, bean, &POOL_NAME);
    pools(thread.vm).into_iter().enumerate().find(|(_, pool)| pool.name == name).expect("the VM named it")
}

fn collector_of(thread: &Thread, bean: Local) -> Collector {
    let name = name_of(thread, bean, &MANAGER_NAME);
    collectors(thread.vm).into_iter().find(|collector| collector.name == name).expect("the VM named it")
}

fn new_usage(thread: &mut Thread, Usage { initial, used, committed, max }: Usage) -> Result<Local> {
    let figures = [initial, Some(used), Some(committed), max].map(|bytes| bytes.map_or(-1, |bytes| bytes as i64));
    thread.construct(USAGE, "(JJJJ)V", &figures.map(Value::from))
}

/// The bean that `cell` holds, made now if need be.
fn bean(
    thread: &mut Thread,
    cell: &OnceLock<Global>,
    make: impl FnOnce(&mut Thread) -> Result<Value>,
) -> Result<Local> {
    let bean = match cell.get() {
        Some(bean) => bean,
        None => {
            let made = make(thread)?.object()?;
            cell.get_or_init(|| made.get(thread).keep_globally())
        }
    };
    Ok(bean.get(thread).keep())
}

fn pool_beans(thread: &mut Thread, wanted: impl Fn(&Pool) -> bool) -> Result<Local> {
    const NO_THRESHOLD: i64 = -1;
    static BEANS: [OnceLock<Global>; 8] = [const { OnceLock::new() }; 8];
    thread.array_from(
        POOL_BEAN,
        pools(thread.vm).into_iter().zip(&BEANS).filter(|(pool, _)| wanted(pool)),
        |thread, (pool, cell)| {
            bean(thread, cell, |thread| {
                let arguments = [
                    thread.new_string(pool.name)?.into(),
                    pool.is_heap.into(),
                    NO_THRESHOLD.into(),
                    NO_THRESHOLD.into(),
                ];
                thread.call_static(
                    "sun/management/ManagementFactoryHelper",
                    "createMemoryPool",
                    &format!("(Ljava/lang/String;ZJJ)L{POOL_BEAN};"),
                    &arguments,
                )
            })
        },
    )
}

fn collector_bean(thread: &mut Thread, collector: &Collector) -> Result<Local> {
    static BEANS: [OnceLock<Global>; 2] = [const { OnceLock::new() }; 2];
    bean(thread, &BEANS[usize::from(collector.is_full)], |thread| {
        // Without the module jdk.management there is only the plain bean.
        let has_extension = thread.find_class(thread.vm.boot_loader, COLLECTOR)?.is_some();
        let factory = if has_extension { COLLECTOR } else { "sun/management/ManagementFactoryHelper" };
        let arguments = [thread.new_string(&collector.name)?.into(), None.into()];
        let descriptor = "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/management/GarbageCollectorMXBean;";
        thread.call_static(factory, "createGarbageCollector", descriptor, &arguments)
    })
}

fn collector_beans(thread: &mut Thread, wanted: impl Fn(&Collector) -> bool) -> Result<Local> {
    thread.array_from(MANAGER_BEAN, collectors(thread.vm).iter().filter(|collector| wanted(collector)), collector_bean)
}

fn new_info(thread: &mut Thread, collection: &Collection, builder: Value) -> Result<Local> {
    let arguments = [
        builder,
        collection.number.into(),
        (collection.start.as_millis() as i64).into(),
        (collection.end.as_millis() as i64).into(),
        thread.array_from(USAGE, collection.before.iter().copied(), new_usage)?.into(),
        thread.array_from(USAGE, collection.after.iter().copied(), new_usage)?.into(),
        thread.array_from("java/lang/Object", [(); 0], |_, ()| Ok(None))?.into(),
    ];
    thread.construct(INFO, &format!("({BUILDER}JJJ[L{USAGE};[L{USAGE};[Ljava/lang/Object;)V"), &arguments)
}

/// A bean with no listeners drops its notifications itself.
fn start_notifying(thread: &mut Thread) -> Result<()> {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if STARTED.swap(true, Ordering::Relaxed) {
        return Ok(());
    }
    take_unannounced(false);
    thread.start_daemon("Notification Thread", |thread| {
        loop {
            for collection in thread.blocking(|| take_unannounced(true)) {
                // A listener that throws, or a full heap, costs one notification.
                thread.scope(|thread| notify(thread, &collection).unwrap_or_else(|thrown| _ = thread.catch(thrown)));
            }
        }
    })
}

fn notify(thread: &mut Thread, collection: &Collection) -> Result<()> {
    let collector = collectors(thread.vm)
        .into_iter()
        .find(|collector| collector.is_full == collection.is_full)
        .expect("it has collected");
    let bean = collector_bean(thread, &collector)?;
    let builder = thread.send(bean, "getGcInfoBuilder", &format!("(){BUILDER}"), &[])?;
    let cause = match collection.cause {
        Cause::Explicit => "System.gc()",
        Cause::Metadata => "Metadata GC Threshold",
        _ => "Allocation Failure",
    };
    let arguments = [
        (thread.vm.started.1 + collection.end)
            .duration_since(std::time::UNIX_EPOCH)
            .map_or(0, |since| since.as_millis() as i64)
            .into(),
        thread.new_string(&collector.name)?.into(),
        thread.new_string(if collection.is_full { "end of major GC" } else { "end of minor GC" })?.into(),
        thread.new_string(cause)?.into(),
        new_info(thread, collection, builder)?.into(),
    ];
    thread
        .send(
            bean,
            "createGCNotification",
            &format!("(JLjava/lang/String;Ljava/lang/String;Ljava/lang/String;L{INFO};)V"),
            &arguments,
        )
        .map(drop)
}
