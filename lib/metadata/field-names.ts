// Trino's DESCRIBE INPUT and DESCRIBE OUTPUT omit the quotes around field names, so a part of a name is parsed as a type.
import type { DataType } from 'presto-stream-client';
import { addDataType } from '../rows/data-types.ts';

export function hasMisparsedField(type: DataType, isInRow = false): boolean {
  if (type.name === 'array') return hasMisparsedField(type.element, isInRow);
  if (type.name === 'map') return hasMisparsedField(type.value, isInRow);
  if (type.name === 'row') return type.fields.some((field) => hasMisparsedField(field.dataType, true));
  return type.name === 'other' && (isInRow || type.text.includes('row('));
}

/** Corrects the fields whose names contain spaces. A parameter has no other source for its type. */
export function repairFieldNames(type: DataType): DataType {
  if (type.name === 'array') return { ...type, element: repairFieldNames(type.element) };
  if (type.name === 'map') return { ...type, value: repairFieldNames(type.value) };
  if (type.name !== 'row') return type;
  const fields = type.fields.map(({ name, dataType }) => {
    while (dataType.name === 'other' && /^[^ (]+ /.test(dataType.text)) {
      const [word, ...typeWords] = dataType.text.split(' ');
      name = `${name} ${word}`;
      ({ dataType } = addDataType({ type: typeWords.join(' ') }));
    }
    return { name, dataType: repairFieldNames(dataType) };
  });
  return { ...type, fields };
}
