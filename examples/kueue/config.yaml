# A made-up cluster, in which the ClusterQueues training and serving each have 8 GPUs and share them
# in the cohort ml. serving holds 3. training holds 12, and has two Workloads that wait for 10 more.
# One of those was preempted. For your own cluster, leave out `replay`.
sources:
  - {name: batch, type: kueue, replay: saved}
