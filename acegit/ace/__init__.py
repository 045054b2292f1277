"""The ACE method. It calls models and agents, and touches no git. Start reading at `loop`.

loop        the four stages: generate, reflect, curate, test
case        the values that the stages pass on
generator, reflector, curator       the three roles
casebook    groups the cases of a run; `separation` counts what sets a group apart
testing     gathers a lesson's `Evidence`: `own_task`, then `tryout` or `agreement`
rivals      finds the bullet that a lesson contradicts or repeats
acceptance  decides from the evidence whether a lesson is kept
votes       decides which bullets a sample votes on
lone        stops writing lessons that add nothing to the solved tasks
examples, privacy                   what a lesson may store of its sample
profile, standard, small            what differs between a usual and a small model

The other files serve these: they build prompts, read replies and describe cases.
"""
