import type { HardwareRow } from "../../api/types";
import { navigate } from "../../state/link";

export const chooseRow = ({ id }: HardwareRow) => navigate({ hw_row: id || undefined });
export const chooseMetric = (key: string) => navigate({ hw_metric: key });
