import type { Subject } from "../../api/types";
import { navigate } from "../../state/link";

export const chooseSubject = ({ id }: Subject) => navigate({ hw_row: id || undefined });
export const chooseMetric = (key: string) => navigate({ hw_metric: key });
