//! What Slurm's job states and reasons mean for a job, after `man squeue`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Pending,
    /// Any other state in which the job may still do something.
    Live,
    Cancelled,
    /// Ended by the cluster, through no fault of the work.
    Interrupted,
    Failed,
    /// The batch script ended well, or Slurm has forgotten it.
    Gone,
}

pub(super) const FORGOTTEN: &str = "UNKNOWN";

pub(super) fn fate(state: &str) -> Fate {
    match state {
        "PENDING" | "REQUEUE_HOLD" | "RESV_DEL_HOLD" | "SPECIAL_EXIT" => Fate::Pending,
        "CANCELLED" => Fate::Cancelled,
        "TIMEOUT" | "PREEMPTED" | "NODE_FAIL" | "BOOT_FAIL" => Fate::Interrupted,
        "FAILED" | "OUT_OF_MEMORY" | "DEADLINE" | "REVOKED" => Fate::Failed,
        "COMPLETED" | FORGOTTEN => Fate::Gone,
        _ => Fate::Live,
    }
}

/// Whether a pending job asks for what it can never get. Slurm accepts such a job, and keeps it.
pub(super) fn can_never_start(reason: &str) -> bool {
    const REASONS: [&str; 8] = [
        "PartitionConfig",
        "PartitionNodeLimit",
        "PartitionTimeLimit",
        "BadConstraints",
        "DependencyNeverSatisfied",
        "MaxMemPerLimit",
        "AccountNotAllowed",
        "QOSNotAllowed",
    ];
    // Limits on a user or a group lift as other jobs end; those on one job do not.
    REASONS.contains(&reason)
        || reason.starts_with("QOSMin")
        || ["PerJob", "PerNode"].iter().any(|it| reason.contains(it))
}

#[cfg(test)]
mod tests {
    use super::can_never_start;

    #[test]
    fn only_limits_on_the_job_itself_are_hopeless() {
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
            "QOSMaxJobsPerUserLimit",
            "AssocGrpCpuLimit",
            "ReqNodeNotAvail, Reserved for maintenance",
        ] {
            assert!(!can_never_start(reason), "{reason}");
        }
    }
}
