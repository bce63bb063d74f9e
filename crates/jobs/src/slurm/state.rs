//! What the job states and reasons that `squeue` prints mean for a job.

pub(crate) const PENDING: &str = "PENDING";
pub(crate) const RUNNING: &str = "RUNNING";
pub(crate) const COMPLETED: &str = "COMPLETED";
pub(crate) const CANCELLED: &str = "CANCELLED";
pub(crate) const FAILED: &str = "FAILED";
/// Another cluster of the federation has started the job.
pub(crate) const REVOKED: &str = "REVOKED";
/// Our own name for the state of a job that neither `squeue` nor `sacct` lists.
pub(crate) const UNKNOWN: &str = "UNKNOWN";

/// Slurm's states, grouped by what the dispatcher does about them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StateClass {
    Pending,
    /// The job is running, or is in another state from which it may go on.
    Active,
    Cancelled,
    /// The cluster ended the job, although the work itself did not fail.
    Interrupted,
    Failed,
    /// The batch script exited successfully, or Slurm does not know the job.
    Gone,
}

pub(crate) fn classify(state: &str) -> StateClass {
    match state {
        PENDING | "REQUEUE_HOLD" | "RESV_DEL_HOLD" | "SPECIAL_EXIT" => StateClass::Pending,
        CANCELLED => StateClass::Cancelled,
        "TIMEOUT" | "PREEMPTED" | "NODE_FAIL" | "BOOT_FAIL" => StateClass::Interrupted,
        FAILED | "OUT_OF_MEMORY" | "DEADLINE" => StateClass::Failed,
        COMPLETED | UNKNOWN => StateClass::Gone,
        _ => StateClass::Active,
    }
}

/// True if a pending job's `reason` says that it asks for what it can never get. Slurm accepts such
/// a job and keeps it pending for ever.
pub(crate) fn can_never_start(reason: &str) -> bool {
    // `PartitionNodeLimit` is not among them, since it is also given while nodes are drained.
    const REASONS: [&str; 7] = [
        "PartitionConfig",
        "PartitionTimeLimit",
        "BadConstraints",
        "DependencyNeverSatisfied",
        "MaxMemPerLimit",
        "AccountNotAllowed",
        "QOSNotAllowed",
    ];
    // A limit on a user or a group clears as other jobs end, but a limit on one job does not.
    REASONS.contains(&reason)
        || reason.starts_with("QOSMin")
        || reason.contains("PerJob")
        || reason.contains("PerNode")
}

#[cfg(test)]
mod tests {
    use super::can_never_start;

    #[test]
    fn only_a_limit_on_the_job_itself_keeps_it_from_ever_starting() {
        for reason in [
            "QOSMaxWallDurationPerJobLimit",
            "AssocMaxCpuPerJobLimit",
            "QOSMaxMemoryPerNode",
            "QOSMinCpuNotSatisfied",
        ] {
            assert!(can_never_start(reason), "{reason}");
        }
        for reason in [
            "None",
            "Priority",
            "Resources",
            "PartitionDown",
            "PartitionNodeLimit",
            "QOSMaxJobsPerUserLimit",
            "AssocGrpCpuLimit",
            "ReqNodeNotAvail, Reserved for maintenance",
        ] {
            assert!(!can_never_start(reason), "{reason}");
        }
    }
}
