"""A critic with one value for each user, fitted to the choices seen in practice."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

import abm
from abm.arrays import FloatArray
from policies.gac.graph import Graph, State, one_hot
from policies.reach import reach_of, within_one

FIRST_TEMPERATURE, LEAST_TEMPERATURE = 0.1, 0.01


class UserCritic(nn.Module):
    """Predicts each user's choice from their offer and their influencers' last choices, as a logit model.

    Before any training, all options count alike and so do all of a user's influencers.

    Attributes:
        preferences: The per-user vectors: how much each user seems to like each option, in money.
        influence: The rest of those vectors: how much each of a user's influencers seems to sway them.
        habit: The utility of repeating one's last choice.
        log_temperature: The logarithm of the logit's scale, in money: how far off a price is apt to be.
        reach: What each adopter is worth, in adopters, as of the last `update_reach`.
    """

    reach: Tensor

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.graph = graph
        self.preferences = nn.Parameter(torch.zeros(graph.n_users, graph.n_options))
        self.influence = nn.Parameter(torch.tensor(0.8 * graph.topology.inverse_in_degree(), dtype=torch.float32))
        self.habit = nn.Parameter(torch.zeros(()))
        self.log_temperature = nn.Parameter(torch.tensor(math.log(FIRST_TEMPERATURE)))
        self.update_reach()

    def utilities(self, choices: Tensor) -> Tensor:
        """Return the utility of each option after these choices, as [users, options, batch]."""
        chosen = one_hot(choices, self.graph.n_options, 1)
        return (
            self.graph.influencers.total(chosen, self.influence) + self.preferences.unsqueeze(2) + self.habit * chosen
        )

    @torch.no_grad()
    def prices(self, choices: Tensor) -> Tensor:
        """Return the offer that each user is as likely to take as not; negative if they would adopt unpaid."""
        utilities, temperature = self.utilities(choices), self.log_temperature.exp()
        return (utilities[:, abm.TARGET + 1 :] / temperature).logsumexp(dim=1) * temperature - utilities[:, abm.TARGET]

    @torch.no_grad()
    def chances(self, choices: Tensor, offers: FloatArray) -> FloatArray:
        """Return each user's chance of adopting, with a column for each column of `offers`."""
        margins = torch.tensor(offers, device=choices.device) - self.prices(choices)
        return (margins / self.log_temperature.exp()).sigmoid().numpy(force=True)

    def negative_log_likelihood(self, choices: Tensor, answers: State) -> Tensor:
        """Return that of the known answers that followed `choices`, per state of the batch."""
        utilities, temperature = self.utilities(choices), self.log_temperature.exp()
        utilities[:, abm.TARGET] += answers.offers
        # Measured in money, the gradients keep their size as the temperature shrinks.
        losses = cross_entropy(utilities / temperature, answers.choices, ignore_index=abm.UNKNOWN, reduction="none")
        return losses.sum() * temperature.detach() / choices.shape[1]

    @torch.no_grad()
    def keep_in_bounds(self) -> None:
        self.influence.clamp_(0, 1)
        self.log_temperature.clamp_(min=math.log(LEAST_TEMPERATURE))

    def update_reach(self) -> None:
        network = self.graph.topology
        reach = reach_of(network, within_one(network, self.influence.numpy(force=True)))
        self.reach = torch.tensor(reach, device=self.graph.device)
