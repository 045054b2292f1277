"""The ACE method. It calls models and agents, and touches no git. Start reading at `loop`.

loop        the four stages: generate, reflect, curate, try
case        the values that the stages pass on
generator, reflector, curator       the three roles
tryout      runs tasks with a lesson, and gathers the `Evidence`
acceptance  decides from the evidence whether a lesson is kept
votes       decides which bullets a sample votes on
examples, privacy                   what a lesson may store of its sample
profile, standard, small            what differs between a usual and a small model

The other files build prompts and read replies.
"""
