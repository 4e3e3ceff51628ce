"""The entailment model of the local judge, which runs in this process."""
